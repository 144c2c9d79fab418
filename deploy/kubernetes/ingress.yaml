# For a controller that reads these annotations: Traefik 3.7 with its kubernetesIngressNGINX provider, or ingress-nginx.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: patchbay
  annotations:
    # Keeps each client on one replica. MCP clients need not keep cookies, and a JWT changes with every refresh.
    nginx.ingress.kubernetes.io/upstream-hash-by: $remote_addr
    # A POST that is sent again would run its call twice.
    nginx.ingress.kubernetes.io/proxy-next-upstream: "off"
    # Progress, questions and notices travel in open streams.
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-body-size: 64m # maxMessageSize
spec:
  ingressClassName: nginx
  tls:
    - hosts: [mcp.example.com]
      secretName: patchbay-tls
  rules:
    - host: mcp.example.com # the host of http.publicUrl
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: patchbay
                port: {name: http}
