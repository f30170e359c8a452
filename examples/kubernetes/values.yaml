# Values for the Helm chart. Each pod goes to the queue that it names.
image:
  repository: registry.example.com/longshore
longshoreDefaults:
  queues.yaml: |
    partitions:
      - name: default
        queues:
          - name: root
            submitacl: "*"
            queues:
              - name: ml
                resources:
                  max: {vcore: 2}
