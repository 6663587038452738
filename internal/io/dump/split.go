package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
)

// splitter cuts a stream into single objects. A List is one document as large as the cluster, so no parser
// may be handed a whole document.
type splitter struct {
	in *bufio.Reader
	// line is where the reader stands, and began where the latest object began.
	line, began int
	// each takes an object as JSON, with the type of the list around it as far as that is known yet.
	each func(object []byte, list typeMeta) error
}

const byteOrderMark = "\ufeff"

// jsonStart tells JSON from YAML's flow style, whose keys have no quotes.
var jsonStart = regexp.MustCompile(`^(\[\s*)*(\{\s*["}]|\]|\[)`)

func (s *splitter) documents() error {
	for {
		if err := s.skipFiller(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		read := s.yamlDocument
		if start, _ := s.in.Peek(1024); jsonStart.Match(bytes.TrimLeft(start, " \t")) {
			read = s.jsonDocument
		}
		if err := read(); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return errCutShort
		} else if err != nil {
			return err
		}
	}
}

// filler is what may stand between documents. Files joined with cat bring their byte-order marks along,
// and text from a bug report its fences.
var filler = regexp.MustCompile(`^(` + byteOrderMark + `|\x1a|[ \t]*(\r|\n|$)|(---|\.\.\.)([ \t]+|\r|\n|$)|([ \t]*#|//|%YAML|\x60{3})[^\r\n]*)`)

func (s *splitter) skipFiller() error {
	for skipped := 0; skipped <= maxObject; {
		s.began = s.line
		ahead, err := s.in.Peek(4096)
		if len(ahead) == 0 {
			return err
		}
		found := filler.Find(ahead)
		if len(found) == 0 {
			return nil
		}
		s.line += bytes.Count(found, []byte("\n"))
		skipped += len(found)
		if _, err := s.in.Discard(len(found)); err != nil {
			return err
		}
	}
	return errObjectSize
}
