# A cluster of about 128 cores and 16 GPUs, shared by services, machine learning and ad hoc work.
# A guarantee sets nothing aside: idle room is lent, and taken back by preemption.
partitions:
  - name: default
    placementrules:
      # The queue that an app names, if its user may submit there; else a queue of the user's own.
      - name: provided
      - name: user
        create: true
        parent: {name: fixed, value: root.adhoc}
    queues:
      - name: root
        adminacl: " admins" # users, one space, groups
        queues:
          - name: services
            submitacl: " platform"
            properties:
              priority.offset: "100" # served first
              preemption.policy: disabled # never evicted
            resources:
              guaranteed: {vcore: 32, memory: 128Gi}
              max: {vcore: 64, memory: 256Gi, nvidia.com/gpu: 0}

          - name: ml
            submitacl: " ml"
            resources:
              guaranteed: {vcore: 64, memory: 256Gi, nvidia.com/gpu: 16}
            queues:
              - name: training
                resources:
                  guaranteed: {vcore: 48, memory: 192Gi, nvidia.com/gpu: 12}
              - name: notebooks
                properties:
                  application.sort.policy: fair
                resources:
                  guaranteed: {vcore: 16, memory: 64Gi, nvidia.com/gpu: 4}
                limits:
                  - limit: one GPU and two notebooks for each user
                    users: ["*"]
                    maxresources: {nvidia.com/gpu: 1}
                    maxapplications: 2

          - name: adhoc
            parent: true
            submitacl: "*"
            childtemplate: # for each user's queue
              maxapplications: 5
              resources:
                max: {vcore: 96, memory: 384Gi, nvidia.com/gpu: 0}
