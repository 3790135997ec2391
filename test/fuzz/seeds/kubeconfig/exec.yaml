kind: Config
current-context: a
contexts: [{name: a, context: {cluster: a, user: a, namespace: team}}]
clusters:
  - name: a
    cluster:
      server: https://[::1]:1
      proxy-url: socks5://proxy.invalid:1
      certificate-authority-data: LS0tLS1CRUdJTiBBLS0tLS0KLS0tLS1FTkQgQS0tLS0tCg==
users:
  - name: a
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1
        command: ./login
        args: [token]
        env: [{name: A, value: b}]
        interactiveMode: Never
        provideClusterInfo: true
