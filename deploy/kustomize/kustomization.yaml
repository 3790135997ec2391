# The Helm chart at its defaults, for `kubectl apply -k`. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - slicewise.yaml
images:
  # Where you pushed the image.
  - name: slicewise
    newName: slicewise
  # Your cluster's version, from `kubectl version`, without a suffix such as -eks-2d5f260.
  # The role in slicewise.yaml serves up to 1.34; docs/install.md covers later versions.
  - name: registry.k8s.io/kube-scheduler
    newTag: v1.34.3
