package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	syntaxMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	// The library counts the lines of its parser's errors from 0, and those of its scanner's from 1.
	parserError = regexp.MustCompile(`^(did not find expected (<|node content|key|'-'|',')|found undefined tag handle)`)
)

// syntaxHints pairs the parser's complaints with what usually causes them.
var syntaxHints = [][2]string{
	{"exceeded max depth", fmt.Sprintf("the limit on nesting is %d levels", maxDepth)},
	{"tab character", "indent with spaces, not tabs"},
	{"cannot start any token", "indent with spaces, not tabs, and quote text that starts with @, % or `"},
	{"mapping values are not allowed", `check the indentation, and quote text that holds ": "`},
	{"alphabetic or numeric character", "quote text that starts with * or &"},
	{"expected comment or line break", "quote text that starts with | or >"},
	{" tag ", "quote text that starts with !"},
	{"URI escaped", "quote text that starts with !"},
	{"did not find expected ','", "close the bracket that opens here, and quote text that holds brackets or commas"},
	{"did not find expected", "check the indentation and the quotes from here on"},
	{"could not find expected ':'", `a key needs ": " after it`},
	{"unexpected end of stream", "close the quote that opens here"},
	{"unknown escape", `use single quotes around text that holds \`},
	{"unknown anchor", "define it with & before this, or quote text that starts with *"},
	{"UTF-", "save the file as UTF-8"},
	{"control characters", "save the file as plain UTF-8 text"},
}

// pastedHints pairs what copying from a page leaves in a file with its remedy.
var pastedHints = [][2]string{
	{"\n```", "remove the Markdown code fence"},
	{"\n//", "neither JSON nor YAML has // comments; in YAML a comment starts with #"},
	{":\u00a0", "a no-break space follows the colon; type an ordinary space"},
}

func (f File) syntaxError(err error, data []byte) error {
	parts := syntaxMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	message := parts[2]
	switch anchor := unknownAnchor.FindStringSubmatch(message); {
	case anchor != nil:
		// The name is not repeated: it may be an unquoted password.
		line, message = lineOf(data, bytes.Index(data, []byte("*"+anchor[1]))), "unknown anchor"
	case line == 0:
		line = lineOf(data, bytes.IndexFunc(data, isNotText))
	case parserError.MatchString(message):
		line++
	}
	for _, pasted := range pastedHints {
		if i := bytes.Index(append([]byte("\n"), data...), []byte(pasted[0])); i >= 0 && lineOf(data, i) <= line {
			return f.Errorf(&Node{Line: lineOf(data, i)}, "invalid YAML: %s", pasted[1])
		}
	}
	for _, hint := range syntaxHints {
		if strings.Contains(message, hint[0]) {
			message += "; " + hint[1]
			break
		}
	}
	return f.Errorf(&Node{Line: line}, "invalid YAML: %s", message)
}

func isNotText(r rune) bool {
	return r == '\ufffd' || r == 0x7f || r < ' ' && r != '\t' && r != '\n' && r != '\r'
}

func lineOf(data []byte, offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }
