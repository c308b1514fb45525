version: 2
description: A Credential gets a Secret, which goes with it.
controllers: [foreign-secret-taken]
objects:
  - file: ../crd/credentials.yaml
steps:
  - apply: {apiVersion: field.example.com/v1, kind: Credential, metadata: {name: backup}, spec: {user: alice, secretName: backup-keys}}
  - settle
  - expect: {object: credential/backup, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - expect: {objects: secrets, count: 1}
  - patch: {object: credential/backup, merge: {spec: {user: bob}}}
  - settle
  - expect: {object: credential/backup, match: {status: {conditions: [{type: Ready, status: "True"}]}}}
  - delete: credential/backup
  - settle
  - expect: {object: secret/backup-keys, absent: true}
