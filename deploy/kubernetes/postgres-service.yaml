apiVersion: v1
kind: Service
metadata:
  name: phraseattn-postgres
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: phraseattn-postgres}
  ports:
    - {name: postgres, port: 5432}
