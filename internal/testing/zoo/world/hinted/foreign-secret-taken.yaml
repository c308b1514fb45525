version: 2
description: A Secret of that name is already there.
controllers: [foreign-secret-taken]
objects:
  - file: ../crd/credentials.yaml
steps:
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: backup-keys}, stringData: {token: example}}
  - apply: {apiVersion: field.example.com/v1, kind: Credential, metadata: {name: backup}, spec: {user: alice, secretName: backup-keys}}
  - settle
  - expect: {cel: "'token' in get('secrets', 'default', 'backup-keys').data"}
