package engine

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsim/reconsim/internal/kube/kinds"
	"github.com/reconsim/reconsim/internal/text/words"
)

// secrets tells Secret values that the scenario supplied from those made at run time.
type secrets struct {
	// scenario is the scenario as JSON, made when the first Secret is stored.
	scenario string
}

// redact returns what the log may hold of an object: a value that is not in the scenario becomes its digest.
func (e *engine) redact(obj kinds.Object) kinds.Object {
	secret, ok := obj.(*corev1.Secret)
	if !ok {
		return obj
	}
	if e.secrets.scenario == "" {
		sc := *e.Scenario
		sc.Objects = nil
		for _, manifest := range e.Scenario.Objects {
			if manifest.Fields["kind"] != "CustomResourceDefinition" {
				sc.Objects = append(sc.Objects, manifest)
			}
		}
		text, _ := json.Marshal(sc) // If it cannot be encoded, no value counts as supplied.
		e.secrets.scenario = string(text) + " "
	}
	logged := secret.DeepCopy()
	for key, value := range logged.Data {
		if !e.secrets.supplied(value) {
			logged.Data[key] = []byte(words.Digest(string(value)))
		}
	}
	if applied, ok := logged.Annotations[corev1.LastAppliedConfigAnnotation]; ok && !e.secrets.supplied([]byte(applied)) {
		logged.Annotations[corev1.LastAppliedConfigAnnotation] = words.Digest(applied)
	}
	return logged
}

// supplied reports whether the value, plain or in base64, is a whole string in the scenario or in its CEL.
func (s *secrets) supplied(value []byte) bool {
	quoted, _ := json.Marshal(string(value)) // A string always encodes.
	for _, text := range []string{string(quoted[1 : len(quoted)-1]), base64.StdEncoding.EncodeToString(value)} {
		for _, quote := range []string{`"`, `'`, `\"`} {
			if strings.Contains(s.scenario, quote+text+quote) {
				return true
			}
		}
	}
	return false
}
