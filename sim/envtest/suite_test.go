package envtest_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"

	"github.com/reconsim/reconsim/internal/suite/shake"
	"github.com/reconsim/reconsim/replay"
)

func child(t *testing.T, logs string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run=^TestChildSuite$", "-ginkgo.no-color"}, args...)...)
	cmd.Env = append(os.Environ(), childVariable+"=ginkgo", "RECONSIM_LOGS="+logs)
	return cmd
}

func TestOneSeedGivesOneLog(t *testing.T) {
	g := NewWithT(t)
	logOf := func(seed string) string {
		logs := t.TempDir()
		output, err := child(t, logs, "-ginkgo.focus=passes", "-ginkgo.seed="+seed).CombinedOutput()
		g.Expect(err).NotTo(HaveOccurred(), "%s", output)
		g.Expect(string(output)).To(ContainSubstring("3 Passed"))
		log, err := os.ReadFile(filepath.Join(logs, "TestChildSuite-1.jsonl"))
		g.Expect(err).NotTo(HaveOccurred())
		return string(log)
	}
	first := logOf("1800000000")
	g.Expect(first).To(ContainSubstring(`"at-18000`), "the seed sets the clock")
	g.Expect(logOf("1800000000")).To(Equal(first))
}

func TestAFailedSpecExplainsItself(t *testing.T) {
	g, logs := NewWithT(t), t.TempDir()
	path := filepath.Join(logs, "report.json")
	output, _ := child(t, logs, "-ginkgo.focus=fails", "-ginkgo.json-report="+path).CombinedOutput()
	data, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
	var reports []types.Report
	g.Expect(json.Unmarshal(data, &reports)).To(Succeed())
	failures := map[string]string{}
	for _, spec := range reports[0].SpecReports.WithState(types.SpecStateFailureStates) {
		failures[spec.LeafNodeText] = spec.Failure.Message + spec.Failure.ForwardedPanic + spec.Failure.Location.FullStackTrace
	}
	g.Expect(failures).To(HaveLen(6), "%s", output)
	g.Expect(failures["on the controller's error"]).To(ContainSubstring("Timed out after 1.0"))
	g.Expect(failures["on its timeout"]).To(ContainSubstring("on virtual time) after 3599.99"))
	g.Expect(failures["on a panic"]).To(And(ContainSubstring("on purpose"), ContainSubstring("specs_test.go")))
	g.Expect(failures["on an idle fault"]).To(ContainSubstring("never fired"))
	g.Expect(failures["on an idle invariant"]).To(ContainSubstring("never had anything to judge"))
	g.Expect(failures["on an invariant"]).To(And(ContainSubstring("no-secrets"), ContainSubstring("create secret/forbidden")))
	g.Expect(string(output)).To(MatchRegexp(`manager +reconcile configmap/tls ends +error: Secret "tls" is invalid`))

	written, _ := filepath.Glob(filepath.Join(logs, "fails-on-the-controller-s-error-*"))
	g.Expect(written).To(HaveExactElements(HaveSuffix(".html"), HaveSuffix(".jsonl")))
	log, err := replay.Open(written[1])
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(log.Verdict().Findings[0].Message).To(ContainSubstring("Timed out"))
	g.Expect(log.StateAt(len(log.Events)).List("configmaps")).To(HaveLen(1), "the log ends before the clean-up")
}

func TestAnInterruptEndsTheSpecAndCleansUp(t *testing.T) {
	g, cmd := NewWithT(t), child(t, "", "-ginkgo.focus=is interrupted")
	stdout, err := cmd.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cmd.Start()).To(Succeed())
	lines := bufio.NewReader(stdout)
	for line := ""; !strings.Contains(line, "ready for a signal"); {
		line, err = lines.ReadString('\n')
		g.Expect(err).NotTo(HaveOccurred())
	}
	g.Expect(cmd.Process.Signal(os.Interrupt)).To(Succeed())
	rest, _ := io.ReadAll(lines)
	g.Expect(cmd.Wait()).To(MatchError("exit status 1"))
	g.Expect(string(rest)).To(And(ContainSubstring("Interrupted by User"), ContainSubstring(`cleaned up: secrets "never" not found`)))
}

func TestMainPutsEveryTestOnVirtualTime(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestChildOfMain$", "-test.timeout=10m")
	cmd.Env = append(os.Environ(), childVariable+"=main")
	output, err := cmd.CombinedOutput()
	g := NewWithT(t)
	g.Expect(err).To(MatchError("exit status 1"), "%s", output)
	g.Expect(string(output)).To(And(ContainSubstring("--- FAIL: TestChildOfMain/fails"), ContainSubstring(`Secret "tls" is invalid`)))
}

func TestShakingBlamesRacesAndBugsButNotImpatience(t *testing.T) {
	g := NewWithT(t)
	t.Setenv(childVariable, "ginkgo")
	suite := shake.Suite{Binary: os.Args[0], Args: []string{"-run=^TestChildSuite$", "-ginkgo.skip=passes|fails|interrupted"}}
	outcome, err := shake.Run(t.Context(), suite, shake.Options{Seed: 1, Runs: 6, Parallel: 2})
	g.Expect(err).NotTo(HaveOccurred())
	found := map[string]shake.Failure{}
	for _, failure := range outcome.Failures {
		found[failure.Name] = failure
	}
	g.Expect(found).To(HaveLen(3))
	g.Expect(found["shaken is impatient"].Kind).To(Equal(shake.Late))

	stale, bug := found["shaken assumes a fresh cache"], found["shaken meets a bug"]
	g.Expect([]shake.Kind{stale.Kind, bug.Kind}).To(HaveEach(shake.Repeats))
	g.Expect(stale.Trial.Selection).To(ContainElement(ContainSubstring("assumes a fresh cache$")))
	g.Expect(stale.Explanation).To(ContainSubstring("stale: it was stored at"))
	g.Expect(bug.Trial.Faults).To(Equal(shake.LagAndRefuse))
	g.Expect(bug.Explanation).To(ContainSubstring("is refused with 500"))
}

func TestNoOtherPackageBringsInGinkgo(t *testing.T) {
	g := NewWithT(t)
	imports, err := exec.Command("go", "list", "-deps", "..", "../cli").Output()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(imports)).To(And(ContainSubstring("internal/suite/shake"), Not(ContainSubstring("github.com/onsi"))))
}
