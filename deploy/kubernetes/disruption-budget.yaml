apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: phraseattn
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: phraseattn}
