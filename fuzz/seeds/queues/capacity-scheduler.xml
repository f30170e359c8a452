<?xml version="1.0"?>
<configuration>
<property><name>yarn.scheduler.capacity.root.queues</name><value>a,b,c</value></property>
<property><name>yarn.scheduler.capacity.root.a.capacity</name><value>60</value></property>
<property><name>yarn.scheduler.capacity.root.a.maximum-capacity</name><value>80</value></property>
<property><name>yarn.scheduler.capacity.root.a.queues</name><value>x</value></property>
<property><name>yarn.scheduler.capacity.root.a.x.capacity</name><value>[memory=2048,vcores=2]</value></property>
<property><name>yarn.scheduler.capacity.root.b.capacity</name><value>2w</value></property>
<property><name>yarn.scheduler.capacity.root.b.ordering-policy</name><value>fair</value></property>
<property><name>yarn.scheduler.capacity.root.b.acl_submit_applications</name><value>ann ops</value></property>
<property><name>yarn.scheduler.capacity.root.b.maximum-applications</name><value>7</value></property>
<property><name>yarn.scheduler.capacity.root.c.capacity</name><value>1w</value></property>
<property><name>yarn.scheduler.capacity.root.c.auto-queue-creation-v2.enabled</name><value>true</value></property>
<property><name>yarn.scheduler.capacity.user.ann.max-parallel-apps</name><value>2</value></property>
<property><name>yarn.scheduler.capacity.queue-mappings</name><value>u:ann:b,g:ops:c.%user</value></property>
</configuration>
