// Package shake runs a suite under many seeds and faults, and finds the specs that then fail.
package shake

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// A suite is told through these variables which faults to inject, and in which file to put its results.
const (
	faultsVariable  = "RECONSIM_SHAKE"
	resultsVariable = "RECONSIM_SHAKE_RESULTS"
)

// Faults says what a run of a suite meets.
type Faults string

// Lag holds watch events, calls and reconciles for some milliseconds. LagAndRefuse also refuses reconciles' calls.
const (
	None         Faults = ""
	Lag          Faults = "lag"
	LagAndRefuse Faults = "refuse"
)

// FaultsAsked returns what this process has been told to inject.
func FaultsAsked() (Faults, error) {
	switch faults := Faults(os.Getenv(faultsVariable)); faults {
	case None, Lag, LagAndRefuse:
		return faults, nil
	default:
		return None, fmt.Errorf("%s is %q; it can be %q or %q", faultsVariable, faults, Lag, LagAndRefuse)
	}
}

// Result is how one spec ended in one run.
type Result struct {
	Name string
	// Selections are flags of go test that run it with ever more of its neighbours.
	Selections [][]string
	Failed     bool
	// Place and Message are those of the failure, and Explanation says what the controllers did.
	Place, Message, Explanation string
	// Late is set if it may have failed only for want of patience with a delay that was injected.
	Late     bool
	Injected int
}

// Report passes a result on to the command that is shaking this process's suite, if one is.
func Report(result Result) error {
	path := os.Getenv(resultsVariable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(result), file.Close())
}

func readResults(from io.Reader) (results []Result, err error) {
	for decoder := json.NewDecoder(from); decoder.More(); {
		var result Result
		if err := decoder.Decode(&result); err != nil {
			return nil, fmt.Errorf("reading a suite's results: %w", err)
		}
		results = append(results, result)
	}
	return results, nil
}
