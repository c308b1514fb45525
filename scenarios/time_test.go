package scenarios_test

import (
	"strings"
	"testing"
	"time"
)

func TestAStartAsOtherProgramsPrintIt(t *testing.T) {
	for _, text := range []string{"2030-01-02 15:04:05Z", "2030-01-02 16:04:05+01:00", "2030-01-02T16:04:05+0100"} {
		sc, err := loadFiles("s.json", `{"version": 2, "start": "`+text+`"}`)
		if err != nil || !sc.Start.Equal(time.Date(2030, 1, 2, 15, 4, 5, 0, time.UTC)) {
			t.Errorf("%s: got %v, %v", text, sc, err)
		}
	}
}

func TestACommentInJSONIsNamedAsTheCause(t *testing.T) {
	_, err := loadFiles("s.json", "// why\n{\n  \"version\": 2\n}")
	if err == nil || !strings.HasPrefix(err.Error(), "s.json:1:") || !strings.Contains(err.Error(), "comment") {
		t.Errorf("got %v", err)
	}
}
