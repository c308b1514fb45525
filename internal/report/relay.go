package report

import (
	"io"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
)

// Relay passes on what controllers print, with nothing left in it that a terminal or a CI runner would obey.
type Relay struct{ To io.Writer }

func (r Relay) Write(p []byte) (int, error) {
	var safe strings.Builder
	for line := range strings.Lines(string(p)) {
		text, ended := strings.CutSuffix(line, "\n")
		safe.WriteString(defuse(words.Printable(strings.ReplaceAll(strings.TrimSuffix(text, "\r"), "\t", "    "))))
		if ended {
			safe.WriteByte('\n')
		}
	}
	_, err := io.WriteString(r.To, safe.String())
	return len(p), err
}
