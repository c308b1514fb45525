package report

import (
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reconsim/reconsim/internal/text/words"
)

// color is an SGR parameter.
type color string

const (
	plain  color = ""
	bold   color = "1"
	faint  color = "2"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

// terminal writes lines in which users' text cannot act as anything but text.
type terminal struct {
	w       io.Writer
	colored bool
}

// paint makes text safe to print, and colours it. All text passes through it once.
func (t terminal) paint(c color, text string) string {
	text = words.Printable(text)
	if !t.colored || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// line writes painted parts.
func (t terminal) line(parts ...string) {
	fmt.Fprintln(t.w, strings.TrimRight(defuse(strings.Join(parts, "")), " "))
}

// defuse breaks up the markers of commands, which a CI runner reads from any line of output.
func defuse(line string) string {
	text := strings.ReplaceAll(line, "##[", `##\[`)
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	return text
}

// block writes text of any number of lines, indented.
func (t terminal) block(indent string, c color, text string) {
	for line := range strings.Lines(text) {
		t.line(indent, t.paint(c, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")))
	}
}

// maxActionWidth keeps one long action from pushing every outcome off the screen.
const maxActionWidth = 52

// table lines rows up in columns.
type table struct {
	seq, at, actor, action int
	// namespaces is set if the rows touch several, which then have to be told apart.
	namespaces bool
}

func newTable(rows []Row) table {
	var t table
	namespace := ""
	for _, row := range rows {
		if row.Namespace != "" {
			t.namespaces = t.namespaces || namespace != "" && namespace != row.Namespace
			namespace = row.Namespace
		}
	}
	for _, row := range rows {
		t.seq = max(t.seq, len(strconv.Itoa(row.Seq)))
		t.at = max(t.at, len(clock(row.At)))
		t.actor = max(t.actor, min(width(row.Actor), maxActionWidth))
		if action := width(t.actionOf(row)); action <= maxActionWidth && row.Outcome != "" {
			t.action = max(t.action, action)
		}
	}
	return t
}

func (t table) actionOf(row Row) string {
	if t.namespaces && row.Namespace != "" && row.Namespace != "default" {
		return row.Action + " (" + row.Namespace + ")"
	}
	return row.Action
}

func width(text string) int { return utf8.RuneCountInString(words.Printable(text)) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(to-width(text), 0)) }

func (t terminal) row(columns table, row Row) {
	if row.OmittedBefore > 0 {
		t.line("  ", t.paint(faint, fmt.Sprintf("… %d more", row.OmittedBefore)))
	}
	outcome := plain
	if row.Failed {
		outcome = red
	}
	note := ""
	if row.Times > 1 {
		note = fmt.Sprintf("  (%d times)", row.Times)
	}
	if row.Source != "" {
		note += "  at " + path.Base(row.Source)
	}
	t.line("  ", t.paint(faint, fmt.Sprintf("#%-*d %*s", columns.seq, row.Seq, columns.at, clock(row.At))),
		"  ", t.paint(cyan, pad(row.Actor, columns.actor)),
		"  ", t.paint(plain, pad(columns.actionOf(row), columns.action)),
		"  ", t.paint(outcome, words.Shorten(row.Outcome, 400)), t.paint(faint, note))
	for _, field := range row.Fields {
		t.line(columns.indent(), t.paint(faint, field))
	}
}

// indent starts a line that belongs to the action above it.
func (t table) indent() string { return strings.Repeat(" ", t.seq+t.at+t.actor+10) }
