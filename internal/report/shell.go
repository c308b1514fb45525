package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/reconsim/reconsim/internal/text/words"
)

var shellWord = regexp.MustCompile(`^[\pL\pN_@%+:,./-][\pL\pM\pN_@%+=:,./-]*$`)

// Quote returns a command as it would be typed into a shell.
func Quote(argv []string) string {
	quoted := make([]string, len(argv))
	for i, arg := range argv {
		switch {
		case shellWord.MatchString(arg):
			quoted[i] = arg
		case words.Printable(arg) == arg:
			// The empty quotes keep a CI runner's marker out of the printed command.
			quoted[i] = "'" + strings.NewReplacer("'", `'\''`, "##[", "##''[").Replace(arg) + "'"
		default:
			quoted[i] = "$'"
			for _, b := range []byte(arg) {
				if shellWord.Match([]byte{b}) {
					quoted[i] += string(rune(b))
				} else {
					quoted[i] += fmt.Sprintf(`\%03o`, b)
				}
			}
			quoted[i] += "'"
		}
	}
	return strings.Join(quoted, " ")
}
