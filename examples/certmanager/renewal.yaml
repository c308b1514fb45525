version: 2
description: A self-signed certificate that lasts 90 days is issued, and is renewed every 60, also after a crash.
controllers: [cert-manager]
objects:
  - {module: github.com/cert-manager/cert-manager, file: deploy/crds/cert-manager.io_*.yaml}
steps:
  - apply:
      - {apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}, spec: {selfSigned: {}}}
      - apiVersion: cert-manager.io/v1
        kind: Certificate
        metadata: {name: web}
        spec:
          secretName: web-tls
          commonName: web.example.com
          duration: 2160h
          privateKey: {algorithm: ECDSA}
          issuerRef: {name: own}
  - expect: {object: certificate/web, match: {status: {revision: 1, conditions: [{type: Ready, status: "True"}]}}, within: 1m}
  - expect: {object: secret/web-tls, match: {type: kubernetes.io/tls}}

  - wait: 1416h # 59 days
  - expect: {object: certificate/web, match: {status: {revision: 1}}}
  - wait: 48h
  - expect: {object: certificate/web, match: {status: {revision: 2}}}

  - crash: {controller: cert-manager}
  - wait: 1440h
  - expect: {object: certificate/web, match: {status: {revision: 3, conditions: [{type: Ready, status: "True"}]}}}
  - expect: {objects: certificaterequests, count: 1}
