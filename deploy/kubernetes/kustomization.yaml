# kubectl apply -k deploy/kubernetes. docs/kubernetes.md says what to change first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: patchbay

resources:
  - namespace.yaml
  - state.yaml
  - deployment.yaml
  - disruption.yaml
  - service.yaml
  - ingress.yaml

images:
  - name: patchbay
    newName: registry.example.com/patchbay
    newTag: 0.2.0

configMapGenerator:
  - name: patchbay
    files: [config.yaml]
    options:
      # With a hash in its name, each edit would replace the pods instead of reloading them.
      disableNameSuffixHash: true
