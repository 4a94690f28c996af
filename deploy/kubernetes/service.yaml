apiVersion: v1
kind: Service
metadata:
  name: phraseattn
spec:
  selector: {app.kubernetes.io/name: phraseattn}
  ports:
    - {name: http, port: 80, targetPort: http}
