# The DaemonSet, as a base for an overlay of your own. docs/install.md has one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemonset.yaml
