// Package words has the small pieces that messages are made of: counts, lists, suggestions,
// and users' text made safe for a terminal.
package words

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Count gives "1 call" or "2 calls".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Or gives "a, b or c".
func Or(options []string) string {
	if len(options) < 2 {
		return strings.Join(options, "")
	}
	return strings.Join(options[:len(options)-1], ", ") + " or " + options[len(options)-1]
}

// Printable spells out what would move the cursor, end the line or reorder text, as "\x1b" or "\n".
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Shorten cuts text to at most limit characters, and marks the cut.
func Shorten(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// JSON writes a value of an object as JSON on one line.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSpace(text.String())
}

// Suggest gives `try "crash"` if an option is close to the word, and otherwise lists them all.
func Suggest(word string, options []string) string {
	if nearest := Nearest(word, options); nearest != "" {
		return fmt.Sprintf("try %q", nearest)
	}
	if len(options) == 0 {
		return "there are none"
	}
	return "use " + Or(options)
}

// Nearest returns the option that the word is probably a misspelling of, or "".
func Nearest(word string, options []string) string {
	word = strings.ToLower(Shorten(word, 100))
	nearest, least := "", max(1, len(word)/3)+1
	for _, option := range options {
		if d := distance(word, strings.ToLower(option)); d < least {
			nearest, least = option, d
		}
	}
	return nearest
}

// OneEditApart reports whether one insertion, deletion, replacement or swap of neighbours turns a into b.
func OneEditApart(a, b string) bool {
	return max(len(a)-len(b), len(b)-len(a)) <= 1 && len(a) <= 300 && distance(a, b) == 1
}

// distance counts the insertions, deletions, replacements and swaps of neighbours from a to b.
func distance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			default:
				cost[i][j] = 1 + min(cost[i-1][j], cost[i][j-1], cost[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					cost[i][j] = min(cost[i][j], 1+cost[i-2][j-2])
				}
			}
		}
	}
	return cost[len(a)][len(b)]
}
