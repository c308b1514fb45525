package conformance

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

const sequenceLength = 50

// subject is a kind that sequences act on, with changes that may or may not be valid when they come.
type subject struct {
	resource          string
	specs, statuses   []string
	fields            []string
	scales, evictions bool
}

var subjects = []subject{
	{resource: "cm", specs: []string{"data: {k: a}", "data: {k: b, l: c}", "data: {k: null}", "data: null", "immutable: true", "binaryData: {k: eA==}", `data: {"a b": c}`}},
	{resource: "secret", specs: []string{"stringData: {k: a}", "data: {k: eQ==}", "data: null", "type: example.com/other", "immutable: true"}, fields: []string{"type=Opaque"}},
	{resource: "pod", evictions: true, fields: []string{"spec.nodeName=", "status.phase!=Running"},
		specs: []string{"spec: {nodeName: node}", "spec: {containers: [{name: c, image: 'i:2'}]}", "spec: {containers: [{name: d, image: i}]}",
			"spec: {activeDeadlineSeconds: 50}", "spec: {activeDeadlineSeconds: 70}", "spec: {nodeName: node, terminationGracePeriodSeconds: 5}", "spec: {schedulingGates: [{name: g}]}"},
		statuses: []string{"phase: Running", "phase: Succeeded", "phase: Running, conditions: [{type: Ready, status: 'True'}]", "podIP: 192.0.2.1", "conditions: null"}},
	{resource: "deploy", scales: true,
		specs: []string{"spec: {replicas: 3}", "spec: {replicas: null}", "spec: {replicas: -1}", "spec: {paused: true}", "spec: {strategy: {type: Recreate}}",
			"spec: {selector: {matchLabels: {app: b}}}", "spec: {template: {spec: {containers: [{name: c, image: 'i:2'}]}}}",
			"spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: d, image: i, ports: [{containerPort: 80}]}]}}}"},
		statuses: []string{"replicas: 2, readyReplicas: 1", "readyReplicas: 3", "observedGeneration: 1", "conditions: [{type: Available, status: 'True'}]"}},
	{resource: "sts", scales: true, specs: []string{"spec: {replicas: 0}", "spec: {serviceName: other}", "spec: {updateStrategy: {type: OnDelete}}", "spec: {minReadySeconds: 3}"},
		statuses: []string{"replicas: 1", "currentRevision: r"}},
	{resource: "job", fields: []string{"status.successful=0"},
		specs:    []string{"spec: {parallelism: 2}", "spec: {completions: 4}", "spec: {suspend: true}", "spec: {template: {spec: {nodeSelector: {k: v}}}}"},
		statuses: []string{"active: 1", "succeeded: 1", "succeeded: 0", "startTime: '2020-01-01T00:00:00Z'"}},
	{resource: "svc", fields: []string{"spec.type=NodePort"},
		specs: []string{"spec: {type: NodePort}", "spec: {type: ClusterIP}", "spec: {type: LoadBalancer}", "spec: {type: ExternalName, externalName: example.com}",
			"spec: {clusterIP: None}", "spec: {ports: [{name: a, port: 80}, {name: b, port: 81}]}", "spec: {sessionAffinity: ClientIP}", "spec: {externalTrafficPolicy: Local}"},
		statuses: []string{"loadBalancer: {ingress: [{ip: 192.0.2.1}]}", "loadBalancer: null"}},
	{resource: "pvc", specs: []string{"spec: {volumeName: v}", "spec: {resources: {requests: {storage: 2Gi}}}", "spec: {storageClassName: c}"},
		statuses: []string{"phase: Bound", "capacity: {storage: 1Gi}"}},
	{resource: "pdb", specs: []string{"spec: {minAvailable: 2}", "spec: {maxUnavailable: 1}", "spec: {selector: {}}"}, statuses: []string{"disruptionsAllowed: 1", "currentHealthy: -1"}},
	{resource: "lease", specs: []string{"spec: {holderIdentity: a}", "spec: {holderIdentity: b, leaseDurationSeconds: 15}", "spec: {leaseDurationSeconds: 0}"}},
	{resource: "widget", scales: true, fields: []string{"spec.color=red"},
		specs: []string{"spec: {replicas: 2}", "spec: {replicas: 11}", "spec: {replicas: null}", "spec: {color: red}", "spec: {color: pink}", "spec: {id: x}", "spec: {id: z}",
			"spec: {extra: 1}", "spec: {free: {a: {b: 1}}}", "spec: {ports: [{name: a, port: 1}]}", "spec: {ports: [{name: b}]}", "spec: {tags: [a, b]}", "spec: {min: 5, max: 3}", "spec: null"},
		statuses: []string{"replicas: 1", "phase: Ready", "phase: 7", "selector: a=b"}},
	{resource: "gadget", specs: []string{"spec: {a: 1}", "spec: {a: null, b: [x]}", "status: {ok: true}", "top: level"}},
}

var metadataChanges = []string{
	"labels: {tier: a}", "labels: {tier: b}", "labels: {tier: null}", `labels: {tier: "not valid"}`, "annotations: {note: a}", "annotations: null",
	"finalizers: [example.com/a]", "finalizers: [example.com/a, example.com/b]", "finalizers: null", "finalizers: []", "generation: 7",
	"ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: o, uid: u, controller: true}]",
}

// sequences returns about so many random requests. The first of them are always the same.
func sequences(requests int) (scripts []script) {
	generator := rapid.Custom(sequence)
	for seed := range requests / sequenceLength {
		scripts = append(scripts, script{name: fmt.Sprint("sequence ", seed), steps: generator.Example(seed), managedFields: true})
	}
	return scripts
}

// pick is even-handed, where rapid's own samplers favour the first few.
func pick[T any](t *rapid.T, from ...T) T {
	n := 0
	for _, bit := range rapid.SliceOfN(rapid.Bool(), 12, 12).Draw(t, "choice") {
		if n *= 2; bit {
			n++
		}
	}
	return from[n%len(from)]
}

func sequence(t *rapid.T) []string {
	s := pick(t, subjects...)
	steps := []string{
		"create " + s.resource + "/a", "create " + s.resource + "/b " + s.change(t),
		"watch " + s.resource + "?resourceVersion=${1.resourceVersion}" + pick(t, "", "", "&labelSelector=tier%3Da", "&fieldSelector=metadata.name%3Db"),
	}
	for len(steps) < sequenceLength {
		steps = append(steps, s.step(t))
	}
	return append(steps, "events")
}

func (s subject) change(t *rapid.T) string {
	metadata := "metadata: {" + pick(t, metadataChanges...) + "}"
	spec := pick(t, s.specs...)
	return "{" + pick(t, metadata, spec, spec, metadata+", "+spec) + "}"
}

func (s subject) step(t *rapid.T) string {
	one := s.resource + "/" + pick(t, "a", "a", "b", "c")
	dryRun := pick(t, "", "", "", "", "", "", "dryRun=All&")
	options := "?" + dryRun + "fieldManager=" + pick(t, "one", "two")
	guard := pick(t, `resourceVersion: "${1.resourceVersion}"`, `uid: "${1.uid}"`)
	selector := pick(t, "", "labelSelector=tier", "labelSelector=tier!%3Da",
		"fieldSelector="+strings.ReplaceAll(pick(t, slices.Concat(s.fields, []string{"metadata.name=a"})...), "=", "%3D"))
	write := pick(t, "update", "put", "merge", "merge", "strategic", "apply", "apply")
	if write == "apply" {
		options += pick(t, "", "&force=true")
	}
	change := write + " " + one + options + " " + s.change(t)
	steps := []string{
		change, change, change, change, change, change, change,
		"create " + one + "?" + dryRun + " " + s.change(t), "create " + one, "get " + one,
		"list " + s.resource + "?" + selector + pick(t, "", "", "&limit=1"),
		write + " " + one + options + " {metadata: {" + guard + "}, " + pick(t, s.specs...) + "}",
		"json " + one + " " + pick(t, "[{op: remove, path: /metadata/finalizers/0}]", "[{op: add, path: /metadata/labels, value: {tier: a}}]",
			"[{op: test, path: /metadata/labels/tier, value: a}, {op: remove, path: /metadata/labels}]"),
		"delete " + one + " " + pick(t, "{}", "{}", "{gracePeriodSeconds: 0}", "{gracePeriodSeconds: 3}", "{dryRun: [All]}", "{preconditions: {"+guard+"}}",
			"{propagationPolicy: Foreground}", "{propagationPolicy: Orphan}", "{propagationPolicy: Background}"),
		pick(t, "get "+one, "get "+one, "deleteall "+s.resource+"?"+dryRun+"fieldSelector=metadata.name%3Db"),
	}
	if len(s.statuses) > 0 {
		status := " {" + pick(t, "", "", "metadata: {labels: {tier: a}}, ") + "status: {" + pick(t, s.statuses...) + "}}"
		steps = append(steps, write+" "+one+"/status"+options+status, write+" "+one+"/status"+options+status, write+" "+one+options+status)
	}
	if s.scales {
		steps = append(steps, "get "+one+"/scale", write+" "+one+"/scale"+options+" {spec: {replicas: "+pick(t, "0", "2", "5", "-1")+"}}")
	}
	if s.evictions {
		steps = append(steps, "create "+one+"/eviction?"+dryRun, "create "+one+"/binding {target: {name: node}}")
	}
	return pick(t, steps...)
}
