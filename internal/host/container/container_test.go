package container_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reconsim/reconsim/internal/host/container"
	"github.com/reconsim/reconsim/scenarios"
)

func TestAContainerIsWhatAKubeletWouldMake(t *testing.T) {
	sc, err := scenarios.Parse([]byte(`
version: 2
controllers: [{name: c, deployment: web, files: {/etc/one.yaml: own}}]
objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {a: "1", b: "2"}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {key: aGk=}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      template:
        metadata: {labels: {app: shop}}
        spec:
          volumes:
            - {name: whole, configMap: {name: m}}
            - {name: scratch, emptyDir: {}}
            - {name: optional, secret: {secretName: none, optional: true}}
            - name: mixed
              projected: {sources: [{secret: {name: s}}, {configMap: {name: m, items: [{key: b, path: deep/b}]}}]}
          containers:
            - name: web
              args: ["$(M_a)", "$$(M_a)", "$(UNKNOWN)"]
              envFrom: [{prefix: M_, configMapRef: {name: m}}]
              resources: {limits: {memory: 1500Ki, cpu: 100m}}
              env:
                - {name: APP, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
                - {name: MB, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
                - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
                - {name: UNSET, valueFrom: {secretKeyRef: {name: none, key: k, optional: true}}}
              volumeMounts:
                - {name: whole, mountPath: /etc/one.yaml, subPath: a}
                - {name: whole, mountPath: /etc/two.yaml, subPath: b}
                - {name: scratch, mountPath: /scratch}
                - {name: optional, mountPath: /optional}
                - {name: mixed, mountPath: /mixed/}
                - {name: mixed, mountPath: /part, subPath: deep}
`), "test.yaml")
	if err != nil {
		t.Fatal(err)
	}
	got, err := container.Of(sc.Controllers[0], sc.Objects)
	want := container.Container{
		Namespace: "default", Hostname: "web-0", Args: []string{"1", "$(M_a)", "$(UNKNOWN)"},
		Env: map[string]string{"M_a": "1", "M_b": "2", "APP": "shop", "MB": "2", "CPU": "1"},
		Files: map[string]string{
			"/etc/one.yaml": "own", "/etc/two.yaml": "2", "/scratch/": "", "/optional/": "",
			"/mixed/": "", "/mixed/key": "hi", "/mixed/deep/b": "2", "/part/": "", "/part/b": "2",
		},
		Secrets: []container.SecretMount{{Folder: "/optional", Name: "none"}},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(container.SecretMount{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAMountHidesTheMachinesFilesAndNothingElseDoes(t *testing.T) {
	machine, under := t.TempDir(), filepath.Join(t.TempDir(), "disk")
	disk := container.NewDisk(map[string]string{machine + "/mounted/": ""}, under)
	for name, isOwn := range map[string]bool{"/mounted/missing": true, "/beside": false} {
		if path, err := disk.Path(machine+name, false); err != nil || (path != machine+name) != isOwn {
			t.Errorf("%s is at %s (%v)", name, path, err)
		}
	}
	disk.Remove()
	if _, err := os.Stat(under); err == nil {
		t.Error("the disk is left")
	}
}
