package scenarios

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// maxDuration keeps any sum of virtual times that a run can reach far from overflowing.
const maxDuration = Duration(10 * 365 * 24 * time.Hour)

// String gives the shortest usual form, such as "5m" or "1h30m".
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(data []byte) error {
	text := string(data)
	parsed, err := time.ParseDuration(text)
	if err == nil {
		*d = Duration(parsed)
		return checkDurations(*d)
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return fmt.Errorf("the duration %s has no unit; write %[1]ss for seconds, or %[1]sm for minutes", text)
	}
	return fmt.Errorf("%q is not a duration; write it as 500ms, 30s, 5m or 1h30m, and days in hours", text)
}

func checkDurations(durations ...Duration) error {
	for _, d := range durations {
		if d < 0 {
			return fmt.Errorf("the duration %s is negative", d)
		}
		if d > maxDuration {
			return fmt.Errorf("the duration %s is longer than the limit of %s", d, maxDuration)
		}
	}
	return nil
}
