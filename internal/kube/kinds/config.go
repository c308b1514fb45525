package kinds

import (
	"bytes"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const frozen = "field is immutable when `immutable` is set"

var configMapRules = rules[corev1.ConfigMap]{
	check: func(root spot, c, old *corev1.ConfigMap) {
		size := checkKeys(root.in("data"), c.Data) + checkKeys(root.in("binaryData"), c.BinaryData)
		for key := range sorted(root, c.BinaryData) {
			if _, both := c.Data[key]; both {
				root.in("data").key(key).invalid(key, "duplicate of key present in binaryData")
			}
		}
		checkSize(root.in(""), size)
		if old != nil && isTrue(old.Immutable) {
			root.in("immutable").forbidIf(!isTrue(c.Immutable), frozen)
			root.in("data").forbidIf(!maps.Equal(c.Data, old.Data), frozen)
			root.in("binaryData").forbidIf(!maps.EqualFunc(c.BinaryData, old.BinaryData, bytes.Equal), frozen)
		}
	},
}

// checkKeys returns the size of the values.
func checkKeys[V string | []byte](at spot, data map[string]V) (size int) {
	for key, value := range sorted(at, data) {
		at.key(key).is(configKey, key)
		size += len(value)
	}
	return size
}

func checkSize(at spot, size int) {
	if size > corev1.MaxSecretSize {
		at.add(field.TooLong(at.path, "", corev1.MaxSecretSize))
	}
}

var secretRules = rules[corev1.Secret]{
	defaults: func(s *corev1.Secret) {
		fill(&s.Type, corev1.SecretTypeOpaque)
		if s.Data == nil && len(s.StringData) > 0 {
			s.Data = make(map[string][]byte, len(s.StringData))
		}
		for key, value := range s.StringData {
			s.Data[key] = []byte(value)
		}
		s.StringData = nil
	},
	check: func(root spot, s, old *corev1.Secret) {
		checkSize(root.in("data"), checkKeys(root.in("data"), s.Data))
		checkSecretType(root, s)
		if old == nil {
			return
		}
		root.in("type").immutable(s.Type, old.Type)
		if isTrue(old.Immutable) {
			root.in("immutable").forbidIf(!isTrue(s.Immutable), frozen)
			root.in("data").forbidIf(!maps.EqualFunc(s.Data, old.Data, bytes.Equal), frozen)
		}
	},
	fields: map[string]func(*corev1.Secret) string{"type": func(s *corev1.Secret) string { return string(s.Type) }},
}

func checkSecretType(root spot, s *corev1.Secret) {
	has := func(key string) bool { _, ok := s.Data[key]; return ok }
	need := func(key string) bool { return root.in("data").key(key).need(has(key)) }
	needJSON := func(key string) {
		if need(key) && json.Unmarshal(s.Data[key], new(map[string]json.RawMessage)) != nil {
			root.in("data").key(key).invalid("<secret contents redacted>", "must be a JSON object")
		}
	}
	switch s.Type {
	case corev1.SecretTypeServiceAccountToken:
		root.in("metadata", "annotations").key(corev1.ServiceAccountNameKey).need(s.Annotations[corev1.ServiceAccountNameKey] != "")
	case corev1.SecretTypeDockercfg:
		needJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		needJSON(corev1.DockerConfigJsonKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) && !has(corev1.BasicAuthPasswordKey) {
			need(corev1.BasicAuthUsernameKey)
			need(corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeSSHAuth:
		root.in("data").key(corev1.SSHAuthPrivateKey).need(len(s.Data[corev1.SSHAuthPrivateKey]) > 0)
	case corev1.SecretTypeTLS:
		need(corev1.TLSCertKey)
		need(corev1.TLSPrivateKeyKey)
	}
}

var serviceAccountRules = rules[corev1.ServiceAccount]{
	create:         keepSecretNames,
	update:         func(a, _ *corev1.ServiceAccount) { keepSecretNames(a) },
	returnsDeleted: true,
}

func keepSecretNames(account *corev1.ServiceAccount) {
	for i, secret := range account.Secrets {
		account.Secrets[i] = corev1.ObjectReference{Name: secret.Name}
	}
}
