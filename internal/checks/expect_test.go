package checks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reconsim/reconsim/replay"
)

func TestExpect(t *testing.T) {
	const passes = ""
	for expect, failure := range map[string]string{
		`object: pod/web`:  passes,
		`object: pod/none`: "pod/none does not exist in namespace default",
		`object: po/web, match: {spec: {containers: [{name: two}, {name: one}]}}`:                               passes,
		`object: pod/web, match: {spec: {containers: [{image: x}, {name: one}]}}`:                               passes,
		`object: pod/web, match: {spec: {containers: [{name: one}, {name: one}]}}`:                              "does not match",
		`object: pod/web, match: {spec: {containers: [{name: two, image: z}]}}`:                                 `found "x"`,
		`object: pod/web, match: {spec: {containers: []}}`:                                                      "does not match",
		`object: pod/web, match: {spec: {volumes: [], affinity: {nodeAffinity: null}}}`:                         passes,
		`object: pod/web, match: {spec: {affinity: {}}}`:                                                        "does not match",
		`object: pod/web, match: {spec: {nodeName: null}}`:                                                      `found "a"`,
		`object: pod/web, match: {spec: {containers: [{resources: {requests: {cpu: 1000m, memory: 1024Mi}}}]}}`: passes,
		`object: pod/web, match: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}`:                     passes,
		`object: pod/web, match: {spec: {containers: [{resources: {requests: {memory: 1G}}}]}}`:                 "1Gi",
		`object: pod/web, match: {spec: {terminationGracePeriodSeconds: 30.0}}`:                                 passes,
		`object: cm/m, match: {data: {size: "1"}}`:                                                              "1000m",
		`object: node/a, match: {spec: {unschedulable: false}}`:                                                 passes,
		`object: pod/web, match: {spec: {nodeName: ""}}`:                                                        "does not match",
		`object: pod/web, match: {spec: {shareProcessNamespace: false}}`:                                        "does not match",
		`object: cm/m, absent: true`:                                                                            "still exists",
		`object: cm/m, namespace: other, absent: true`:                                                          passes,
		`objects: pods, selector: app=web, count: 1`:                                                            passes,
		`objects: pods, selector: app=db, count: 1`:                                                             "0 of pods app=db match",
		`objects: pods, count: 0`:                                                                               "matching: web",
		`objects: pods, namespace: "*", count: 1`:                                                               passes,
		`objects: pods, match: {spec: {nodeName: b}}, count: 1`:                                                 "pod/web does not match",
		`objects: pods, match: {status: {phase: Running}}, count: 1, within: 1m`:                                passes,
		`cel: "get('pod', 'web').status.phase == 'Running'", within: 1m`:                                        passes,
		`cel: "size(list('nodes')) == 2"`:                                                                       "= 1: [node/a]",
		`cel: "get('cm', 'm').data.absent == 'x'", within: 1m`:                                                  "no such key: absent",
	} {
		t.Run(expect, func(t *testing.T) {
			outcome := replay.Violated
			if failure == passes {
				outcome = replay.Passed
			}
			want(t, cluster+"steps: [{expect: {"+expect+"}}]", nil, outcome, failure)
		})
	}
}

func TestAFailedExpectSaysWhatWasWantedAndFound(t *testing.T) {
	for _, c := range [][2]string{
		{`{nodeName: b, hostname: "<h>"}`,
			`spec.hostname: wanted "<h>", found nothing; spec.nodeName: wanted "b", found "a"`},
		{`{nodeName: null}`, `spec.nodeName: wanted nothing, found "a"`},
		{`{nodeName: ""}`, `spec.nodeName: wanted "", found "a"`},
		{`{affinity: {}}`, `spec.affinity: wanted {}, found nothing`},
		{`{os: {name: linux}}`, `spec.os.name: wanted "linux", found nothing`},
		{`{containers: [{name: one}, {name: two, image: z}]}`, `spec.containers[two].image: wanted "z", found "x"`},
		{`{containers: [{resources: {requests: {cpu: 1000m, memory: 1G}}}]}`,
			`spec.containers[one].resources.requests.memory: wanted "1G", found "1Gi"`},
		{`{containers: [{name: three}]}`,
			`spec.containers: wanted an item {"name":"three"}, found [{"name":"one"},{"name":"two"}]`},
		{`{containers: [{name: one}, {name: one}]}`,
			`spec.containers: wanted one more item {"name":"one"}, found [{"name":"one"},{"name":"two"}]`},
		{`{containers: [{name: one, args: [a]}]}`, `spec.containers[one].args: wanted an item "a", found []`},
	} {
		finding := want(t, cluster+"steps: [{expect: {object: pod/web, match: {spec: "+c[0]+"}}}]", nil, replay.Violated)
		if got := strings.Join(finding.Details, "; "); got != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestFailuresShowNoSecretValue(t *testing.T) {
	const flip = `{patch: {object: secret/s, merge: {metadata: {annotations: {copy: aHVudGVyMg==}}}}}`
	for _, text := range []string{
		`steps: [{expect: {object: secret/s, match: {data: {password: b3RoZXI=}}}}]`,
		`steps: [{expect: {object: secret/s, match: {data: null}}}]`,
		`steps: [{expect: {objects: secrets, match: {data: {password: b3RoZXI=}}, count: 1}}]`,
		`steps: [{expect: {cel: "get('secret', 's').data.password == ''"}}]`,
		`steps: [{expect: {cel: "get('secret', 's').data == {}"}}]`,
		`steps: [{expect: {cel: "{'a': true}[get('secret', 's').data.password]"}}]`,
		`steps: [` + flip + `, {expect: {cel: "get('secret', 's').metadata == {}"}}]`,
		`invariants: [{name: x, always: "list('secrets').all(s, s['da' + 'ta'].password == '')"}]`,
		`invariants: [{name: x, always: "list('secrets').map(s, s.data.password).all(v, v == '')"}]`,
		`invariants: [{name: x, never: "change.resource == 'secrets' && change.object.data.password != ''"}]`,
	} {
		if finding := fmt.Sprint(want(t, cluster+text, nil, replay.Violated)); strings.Contains(finding, "aHVudGVyMg") || strings.Contains(finding, "b3RoZXI") {
			t.Errorf("%s shows a value: %s", text, finding)
		}
	}
}

func TestAnExpectAboutAnUnknownControllerIsRefused(t *testing.T) {
	for _, count := range []string{"reconciles('%s').terminal", "calls({'verb': 'delete', 'controller': '%s'})"} {
		text := cluster + `controllers: [c]
steps: [settle, {expect: {cel: "` + count + ` == 0"}}]`
		want(t, fmt.Sprintf(text, "c"), copier, replay.Passed)
		want(t, fmt.Sprintf(text, "d"), copier, replay.Invalid, `no controller "d"`)
	}
}

func TestAnObjectThatGoesTooLateFailsItsExpect(t *testing.T) {
	const steps = `controllers: [c]
steps:
  - interleave: {before: {verb: update}, steps: [{wait: 1m}, {delete: secret/s}]}
  - expect: {object: secret/s, absent: true, within: 10s}`
	want(t, cluster+steps, copier, replay.Violated, "was not met by its deadline")
}
