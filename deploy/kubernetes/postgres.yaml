# One instance without backups. To use a managed database, leave this and its Service out of
# kustomization.yaml, and change PHRASEATTN_DATABASE_URL in deployment.yaml.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: phraseattn-postgres
spec:
  serviceName: phraseattn-postgres
  selector:
    matchLabels: {app.kubernetes.io/name: phraseattn-postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/name: phraseattn-postgres}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 70 # the image's postgres
        runAsGroup: 70
        fsGroup: 70
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: postgres:17-alpine
          ports:
            - {name: postgres, containerPort: 5432}
          env:
            - {name: POSTGRES_USER, value: phraseattn}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: phraseattn-postgres, key: password}
            - {name: PGDATA, value: /var/lib/postgresql/data/cluster} # a volume's root has lost+found
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=phraseattn]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: scratch, mountPath: /var/run/postgresql, subPath: run}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
