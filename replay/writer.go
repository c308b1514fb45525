package replay

import (
	"bufio"
	"encoding/json"
	"io"
)

// Writer streams a log. After an error it writes nothing more, and keeps returning that error.
type Writer struct {
	buffer  *bufio.Writer
	encoder *json.Encoder
	state   State
	err     error
}

// NewWriter starts a log with its header, whose Version it sets.
func NewWriter(w io.Writer, header Header) *Writer {
	writer := &Writer{buffer: bufio.NewWriter(w)}
	writer.encoder = json.NewEncoder(writer.buffer)
	writer.encoder.SetEscapeHTML(false)
	header.Version, header.Start = FormatVersion, header.Start.UTC()
	writer.err = writer.encoder.Encode(headerLine{formatName, header})
	return writer
}

// Write appends the next event.
func (w *Writer) Write(event *Event) error {
	if w.err == nil {
		w.err = w.encoder.Encode(pack(&w.state, event))
	}
	return w.err
}

// Flush writes out what is buffered.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.buffer.Flush()
	}
	return w.err
}

// WriteTo writes the whole log.
func (l *Log) WriteTo(w io.Writer) (int64, error) {
	counted := &countingWriter{Writer: w}
	writer := NewWriter(counted, l.Header)
	for _, event := range l.Events {
		if err := writer.Write(event); err != nil {
			return counted.bytes, err
		}
	}
	err := writer.Flush()
	return counted.bytes, err
}

type countingWriter struct {
	io.Writer
	bytes int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.bytes += int64(n)
	return n, err
}
