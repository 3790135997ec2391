kind: Config
current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: team}}]
clusters:
  - name: a
    cluster: {server: "https://a.invalid:6443/k8s/", certificate-authority: a.pem, tls-server-name: b}
users:
  - name: a
    user: {tokenFile: token, client-certificate: a.pem, client-key: a.pem, as: b, as-groups: [c]}
