package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// maxLine leaves room for the first event of a large cluster, which holds all of its objects.
const maxLine = 1<<31 - 1

// ErrNotLog is returned for input that does not begin as a log does.
var ErrNotLog = errors.New("not a reconsim log; simrun writes one with --log FILE")

// Open reads the log in a file.
func Open(path string) (*Log, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	log, err := ReadLog(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return log, nil
}

// ReadLog reads a whole log.
func ReadLog(r io.Reader) (*Log, error) {
	reader, err := NewReader(r)
	if err != nil {
		return nil, err
	}
	log := &Log{Header: reader.Header}
	for {
		event, err := reader.Next()
		if errors.Is(err, io.EOF) {
			log.Truncated = reader.Truncated()
			return log, nil
		}
		if err != nil {
			return nil, err
		}
		log.Events = append(log.Events, event)
	}
}

// Reader streams a log. It keeps the cluster's current state, but no past event.
type Reader struct {
	Header Header

	lines *bufio.Scanner
	line  int
	// unended is set once a line had no newline, as the last one of a killed run has not.
	unended  bool
	state    State
	began    []bool // by Seq-1: whether the event starts a pass
	finished bool
	err      error
}

// NewReader reads a log's header.
func NewReader(r io.Reader) (*Reader, error) {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !bytes.HasPrefix(start, []byte("{")) || !bytes.Contains(start, []byte(`"`+formatName+`"`)) {
		return nil, ErrNotLog
	}
	reader := &Reader{lines: bufio.NewScanner(buffered)}
	reader.lines.Buffer(make([]byte, 64<<10), maxLine)
	reader.lines.Split(reader.splitLines())
	line, err := reader.nextLine()
	if err != nil {
		return nil, err
	}
	// The version is judged first, since a newer header may differ in anything else.
	var header headerLine
	err = json.Unmarshal(line, &header)
	switch {
	case header.Version > FormatVersion:
		return nil, fmt.Errorf("the log has format version %d, and this release reads up to version %d; use a newer reconsim", header.Version, FormatVersion)
	case err != nil && reader.unended:
		return nil, errors.New("the log was cut short inside its header")
	case err != nil:
		return nil, reader.damaged(err)
	case header.Version < 1:
		return nil, reader.damaged(errors.New("the header has no format version"))
	}
	reader.Header = header.Header
	return reader, nil
}

// splitLines is bufio.ScanLines, except that it notes a missing newline, and does not search
// a long line again each time that more of it arrives.
func (r *Reader) splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if i := bytes.IndexByte(data[searched:], '\n'); i >= 0 {
			end := searched + i + 1
			searched = 0
			return end, data[:end], nil
		}
		if atEOF && len(data) > 0 {
			searched, r.unended = 0, true
			return len(data), data, nil
		}
		searched = len(data)
		return 0, nil, nil
	}
}

func (r *Reader) nextLine() ([]byte, error) {
	for r.lines.Scan() {
		r.line++
		if line := bytes.TrimSpace(r.lines.Bytes()); len(line) > 0 {
			return line, r.lines.Err()
		}
	}
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d is longer than the limit of 2 GiB", r.line+1)
	case err != nil:
		return nil, err
	}
	return nil, io.EOF
}

// Next returns the next event, or [io.EOF] after the last whole one.
func (r *Reader) Next() (*Event, error) {
	if r.err != nil {
		return nil, r.err
	}
	event, err := r.next()
	r.err = err
	return event, err
}

func (r *Reader) next() (*Event, error) {
	text, err := r.nextLine()
	if err != nil {
		return nil, err
	}
	if r.finished {
		return nil, r.damaged(errors.New("it follows the verdict"))
	}
	var line eventLine
	if err := decode(text, &line); err != nil {
		if r.unended && !json.Valid(text) {
			return nil, io.EOF
		}
		return nil, r.damaged(err)
	}
	r.began = append(r.began, line.Type == Began)
	if err := checkEvent(&line.Event, r.began); err != nil {
		return nil, r.damaged(err)
	}
	event, err := unpack(&r.state, &line)
	if err != nil {
		return nil, r.damaged(err)
	}
	r.finished = event.Type == Finished
	return event, nil
}

func (r *Reader) damaged(err error) error {
	return fmt.Errorf("the log is damaged at line %d: %w", r.line, err)
}

// State returns the cluster after the event that Next last returned. Next changes it.
func (r *Reader) State() *State { return &r.state }

// Truncated reports whether Next has reached the end of a log that has no verdict.
func (r *Reader) Truncated() bool { return errors.Is(r.err, io.EOF) && !r.finished }
