# Runs tasks.jsonl in four pods, and pushes each result to a branch under loope/.
#
# Replace YOUR_IMAGE with an image that has loope, git, sh, the agents and your project's tools,
# and YOUR_REPOSITORY_URL with a git URL that the pod may clone and push to. The secret
# loope-agents holds the agents' keys, such as ANTHROPIC_API_KEY and CODEX_API_KEY.
apiVersion: batch/v1
kind: Job
metadata:
  name: loope-batch
spec:
  completionMode: Indexed
  completions: 4 # The same as SHARDS below.
  parallelism: 4
  # A new pod would have no record of the runs, and would pay for its whole shard again.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      containers:
        - name: loope
          image: YOUR_IMAGE
          workingDir: /work
          env:
            - { name: REPOSITORY, value: YOUR_REPOSITORY_URL }
            - { name: SHARDS, value: "4" }
            - { name: HOME, value: /work }
          envFrom:
            - secretRef: { name: loope-agents }
          command: [sh, -ec]
          # Indexes count from 0 and shards from 1. The cost cap holds for each shard.
          args:
            - |
              # The pod confines the steps. It may lack Landlock, and has no user namespaces for codex's sandbox.
              export LOOPE_SANDBOX=false
              mkdir -p .config/loope
              echo 'agents.codex.args = ["--dangerously-bypass-approvals-and-sandbox"]' \
                >.config/loope/config.toml
              git clone "$REPOSITORY" project
              cd project
              shard=$((JOB_COMPLETION_INDEX + 1))
              exec loope batch tasks.jsonl --shard "$shard/$SHARDS" --jobs 2 --push origin \
                --max-cost 25
          resources:
            requests: { cpu: "2", memory: 4Gi }
          volumeMounts:
            - { name: work, mountPath: /work }
      volumes:
        - { name: work, emptyDir: {} }
