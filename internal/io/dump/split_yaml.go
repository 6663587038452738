package dump

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
)

var (
	documentEnd = regexp.MustCompile(`^(` + byteOrderMark + `|\x60{3}|(---|\.\.\.)(\s|$))`)
	itemsKey    = regexp.MustCompile(`^["']?items["']?:\s*(#.*\s*)?$`)
	blankLine   = regexp.MustCompile(`^\s*(#|$)`)
	itemStart   = regexp.MustCompile(`^ *-(\s|$)`)
)

// yamlDocument reads to the next marker. It goes by indentation alone to take a List's items one at a time.
func (s *splitter) yamlDocument() error {
	began := s.line
	isList := false
	var rest []byte
	for first := true; ; first = false {
		ahead, err := s.ahead()
		if err != nil {
			return err
		}
		if len(ahead) == 0 || documentEnd.Match(ahead) {
			break
		}
		isKey := itemsKey.Match(ahead)
		if isKey || first && itemStart.Match(ahead) {
			if isKey {
				_, err = s.appendLine(nil)
			}
			isList = true
			if err == nil {
				err = s.yamlItems(typeOf(rest))
			}
		} else {
			rest, err = s.appendLine(rest)
		}
		if err != nil {
			return err
		}
	}
	if !isList {
		s.began = began
		return yamlObjects(rest, began, func(object []byte) error { return s.each(object, typeMeta{}) })
	}
	// kubectl writes a List's kind after its items, and YAML has no other sign of its end.
	if list := typeOf(rest); list.APIVersion != "" && list.Kind == "" {
		return errCutShort
	}
	s.began = began
	return yamlObjects(rest, began, func([]byte) error { return nil })
}

// typeOf returns the type that a List's other lines give, if they do.
func typeOf(lines []byte) (list typeMeta) {
	_ = yamlObjects(lines, 1, func(object []byte) error { return json.Unmarshal(object, &list) })
	return list
}

func (s *splitter) yamlItems(list typeMeta) error {
	var item []byte
	flush := func() error {
		return yamlObjects(item, s.began, func(object []byte) error { return s.each(object, list) })
	}
	for dash := -1; ; {
		ahead, err := s.ahead()
		if err != nil {
			return err
		}
		indent := len(ahead) - len(bytes.TrimLeft(ahead, " "))
		switch {
		case len(ahead) == 0:
			return flush()
		case dash >= 0 && indent > dash, blankLine.Match(ahead):
		case itemStart.Match(ahead) && (dash < 0 || indent == dash):
			if err := flush(); err != nil {
				return err
			}
			item = item[:0]
			dash = indent
			s.began = s.line
		case indent == 0:
			return flush()
		}
		item, err = s.appendLine(item)
		if err != nil {
			return err
		}
	}
}

// ahead returns the start of the next line without taking it. It is empty at the end of the input.
func (s *splitter) ahead() ([]byte, error) {
	start, err := s.in.Peek(256)
	if end := bytes.IndexByte(start, '\n'); end >= 0 {
		return start[:end+1], nil
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return start, err
}

func (s *splitter) appendLine(text []byte) ([]byte, error) {
	s.line++
	for {
		part, err := s.in.ReadSlice('\n')
		text = append(text, part...)
		switch {
		case len(text) > maxObject:
			return nil, errObjectSize
		case errors.Is(err, io.EOF):
			return text, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return text, err
		}
	}
}
