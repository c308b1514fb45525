package runner

import (
	"fmt"
	"strings"
	"time"

	"github.com/reconsim/reconsim/internal/kube/objdiff"
	"github.com/reconsim/reconsim/scenarios"
)

var (
	defaultStart = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	// A bubble's clock starts in 2000, and counts nanoseconds in 63 bits.
	earliestStart = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	latestStart   = time.Date(2150, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// startOf returns the scenario's start or else the later of a fixed date and the newest timestamp in its objects.
func startOf(sc *scenarios.Scenario) time.Time {
	if !sc.Start.IsZero() {
		return sc.Start.UTC()
	}
	start := defaultStart
	for _, manifest := range sc.Objects {
		metadata, _ := manifest.Fields["metadata"].(map[string]any)
		start = newest(newest(start, "creationTimestamp", metadata["creationTimestamp"]), "", manifest.Fields["status"])
	}
	return start.UTC()
}

// newest looks only at fields that record the past: an expiry or a deadline says nothing of when a dump was made.
func newest(latest time.Time, key string, value any) time.Time {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			latest = newest(latest, key, item)
		}
	case []any:
		for _, item := range value {
			latest = newest(latest, key, item)
		}
	case string:
		if recordsPast(key) && objdiff.IsTime(value) {
			if at, err := time.Parse(time.RFC3339, value); err == nil && at.After(latest) {
				return at
			}
		}
	}
	return latest
}

func recordsPast(key string) bool {
	return strings.HasPrefix(key, "last") || strings.HasSuffix(key, "edAt") ||
		key == "creationTimestamp" || key == "startTime" || key == "completionTime"
}

func checkStart(start time.Time) error {
	if start.Before(earliestStart) || !start.Before(latestStart) {
		return fmt.Errorf("the run would start at %s; set start to a time from %d to %d", start.Format(time.RFC3339), earliestStart.Year(), latestStart.Year()-1)
	}
	return nil
}
