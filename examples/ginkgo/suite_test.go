// Package ginkgo_test shows scenarios run from a Ginkgo suite.
package ginkgo_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/reconsim/reconsim/examples/drain"
	"github.com/reconsim/reconsim/replay"
	"github.com/reconsim/reconsim/scenarios"
	"github.com/reconsim/reconsim/sim"
)

var suite *testing.T

func TestDrain(t *testing.T) {
	suite = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "kubectl drain")
}

var _ = Describe("draining worker-c", func() {
	var scenario *scenarios.Scenario
	run := func() *sim.Result { return sim.Run(suite, scenario, sim.Process("drain", drain.Run)) }

	BeforeEach(func() {
		var err error
		scenario, err = scenarios.Load("../drain/worker-c.yaml")
		Expect(err).NotTo(HaveOccurred())
	})

	DescribeTable("finishes although the first cordon is refused", func(code int) {
		scenario.Schedule = []scenarios.Departure{{Fail: &scenarios.Fail{Call: scenarios.Call{Verb: "patch", Resource: "nodes"}, Code: code}}}
		result := run()
		Expect(result.Passed()).To(BeTrue(), result.String)
		Expect(result.Stats.FaultsFired).To(Equal(1))
	},
		Entry("as forbidden", 403),
		Entry("by an internal error", 500),
	)

	It("cannot finish while nothing schedules the replacement", func() {
		scenario.StandIns = map[string]bool{"scheduler": false}
		result := run()
		Expect(result.Outcome).To(Equal(replay.Violated), result.String)
		Expect(result.Findings[0].Name).To(Equal("expect"))
	})
})
