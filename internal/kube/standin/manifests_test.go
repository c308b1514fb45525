package standin_test

import (
	"encoding/json"
	"fmt"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/reconsim/reconsim/scenarios"
)

type manifest = map[string]any

// A pod's image says how it behaves, here and under the kubelet that plays to the real control plane.
var byImage = []scenarios.PodRule{
	{Image: "never-ready", Outcome: "neverReady"},
	{Image: "fails", Outcome: "fail"},
	{Image: "succeeds", Outcome: "succeed"},
	{Image: "lingers", StopAfter: scenarios.Duration(time.Hour)},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// toJSON reads the inside of a YAML flow mapping.
func toJSON(fields string) []byte { return must(yaml.YAMLToJSON([]byte("{" + fields + "}"))) }

// object builds a manifest by merging fields, each over those before.
func object(apiVersion, kind, name string, layers ...string) (m manifest) {
	data := toJSON(fmt.Sprintf("apiVersion: %s, kind: %s, metadata: {name: %q}", apiVersion, kind, name))
	for _, layer := range layers {
		data = must(jsonpatch.MergePatch(data, toJSON(layer)))
	}
	must(0, kjson.Unmarshal(data, &m))
	return m
}

func text(value any) string { return string(must(json.Marshal(value))) }

func in(path string, fields string) string { return path + ": {" + fields + "}" }

// podSpec is the layer that sets fields of a template's spec.
func podSpec(fields string) string { return in("spec", in("template", in("spec", fields))) }

func runs(image string) string { return "containers: [{name: c, image: " + image + "}]" }

func node(name string, layers ...string) manifest {
	const status = `status: {allocatable: {cpu: "4", memory: 16Gi, pods: "110"}, capacity: {cpu: "4", memory: 16Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}`
	return object("v1", "Node", name, append([]string{status}, layers...)...)
}

func inZone(zone string) string {
	return "metadata: {labels: {topology.kubernetes.io/zone: " + zone + "}}"
}

func pod(name, app string, layers ...string) manifest {
	return object("v1", "Pod", name, append([]string{"metadata: {labels: {app: " + app + "}}", in("spec", runs("v1"))}, layers...)...)
}

func workload(kind, name string, layers ...string) manifest {
	base := fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%s}}}", name, runs("v1"))
	return object("apps/v1", kind, name, append([]string{base}, layers...)...)
}

func replicas(n int) string { return fmt.Sprintf("spec: {replicas: %d}", n) }

func job(name, image string, layers ...string) manifest {
	return object("batch/v1", "Job", name, append([]string{podSpec("restartPolicy: Never, " + runs(image))}, layers...)...)
}

func budget(name, app, spec string) manifest {
	return object("policy/v1", "PodDisruptionBudget", name, "spec: {selector: {matchLabels: {app: "+app+"}}}", in("spec", spec))
}

func configMap(name string, layers ...string) manifest {
	return object("v1", "ConfigMap", name, layers...)
}

func class(name, provisioner string, layers ...string) manifest {
	return object("storage.k8s.io/v1", "StorageClass", name, append(layers, "provisioner: "+provisioner)...)
}

func claimSpec(class, size string) string {
	return fmt.Sprintf("spec: {storageClassName: %s, accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}", class, size)
}

func claim(name, class, size string, layers ...string) manifest {
	return object("v1", "PersistentVolumeClaim", name, append([]string{claimSpec(class, size)}, layers...)...)
}

func volume(name, class, size string, layers ...string) manifest {
	spec := fmt.Sprintf("spec: {storageClassName: %s, accessModes: [ReadWriteOnce], capacity: {storage: %s}, csi: {driver: disks.example.com, volumeHandle: h}}", class, size)
	return object("v1", "PersistentVolume", name, append([]string{spec}, layers...)...)
}

func mounts(claim string) string {
	return "spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim + "}}]}"
}
