package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// jsonDocument reads an object, a List or an array.
func (s *splitter) jsonDocument() error {
	if first, err := s.peek(); err != nil {
		return err
	} else if first == '[' {
		return s.jsonItems(typeMeta{})
	}
	began := s.line
	isList := false
	// rest gathers every member but the items.
	var rest [][]byte
	object := func() []byte { return slices.Concat([]byte("{"), bytes.Join(rest, []byte(",")), []byte("}")) }
	size := 0
	err := s.sequence('}', func() error {
		key, err := s.value(':')
		if err != nil {
			return err
		}
		_, _ = s.in.Discard(1)
		if next, _ := s.peek(); next == '[' && string(bytes.TrimSpace(key)) == `"items"` {
			var list typeMeta
			// The type is only a hint, for the API's own lists, whose items do not repeat it.
			_ = json.Unmarshal(object(), &list)
			isList = true
			return s.jsonItems(list)
		}
		value, err := s.value(',')
		rest = append(rest, slices.Concat(key, []byte(":"), value))
		size += len(key) + len(value) + 2
		if size > maxObject {
			return errObjectSize
		}
		return err
	})
	if err != nil || isList {
		return err
	}
	s.began = began
	return s.each(object(), typeMeta{})
}

func (s *splitter) jsonItems(list typeMeta) error {
	return s.sequence(']', func() error {
		s.began = s.line
		item, err := s.value(',')
		if err != nil {
			return err
		}
		return s.each(item, list)
	})
}

// sequence reads from an opening bracket to its end, and calls member before each member.
func (s *splitter) sequence(end byte, member func() error) error {
	for {
		// This is the opening bracket, or a comma.
		_, _ = s.in.Discard(1)
		next, err := s.peek()
		if err == nil && next != end {
			err = member()
			if err == nil {
				next, err = s.peek()
			}
		}
		switch {
		case err != nil:
			return err
		case next == end:
			_, err := s.in.Discard(1)
			return err
		case next != ',':
			s.began = s.line
			return fmt.Errorf("it is not valid JSON: %q stands where a comma or %q belongs; save it again", next, end)
		}
	}
}

// take consumes input until find has found its place in a chunk, and returns the next byte without taking it.
// find returns how much of the chunk comes before that place, which is all of it to go on.
func (s *splitter) take(find func(chunk []byte) (int, error)) (byte, error) {
	for taken := 0; taken <= maxObject; {
		if _, err := s.in.Peek(1); err != nil {
			return 0, err
		}
		chunk, _ := s.in.Peek(s.in.Buffered())
		n, err := find(chunk)
		s.line = s.line + bytes.Count(chunk[:n], []byte("\n"))
		taken += n
		_, _ = s.in.Discard(n)
		if err != nil {
			return 0, err
		}
		if n < len(chunk) && taken <= maxObject {
			return chunk[n], nil
		}
	}
	return 0, errObjectSize
}

// peek skips white space, and returns the next byte without taking it.
func (s *splitter) peek() (byte, error) {
	return s.take(func(chunk []byte) (int, error) { return len(chunk) - len(bytes.TrimLeft(chunk, " \t\r\n")), nil })
}

// value returns the text up to the stop, or to the bracket that closes what it stands in. It finds the
// end only; whether the text is valid is for the decoder to say.
func (s *splitter) value(stop byte) (text []byte, err error) {
	var n nesting
	_, err = s.take(func(chunk []byte) (int, error) {
		end, err := n.end(chunk, stop)
		text = append(text, chunk[:end]...)
		return end, err
	})
	return text, err
}

// nesting is where a scan stands within a value, from one chunk to the next.
type nesting struct {
	depth           int
	quoted, escaped bool
}

// end returns where in the chunk the value ends, or the chunk's length if it goes on.
func (n *nesting) end(chunk []byte, stop byte) (int, error) {
	depth := n.depth
	quoted := n.quoted
	escaped := n.escaped
	for i, b := range chunk {
		switch {
		case quoted:
			quoted = escaped || b != '"'
			escaped = !escaped && b == '\\'
		case depth == 0 && (b == stop || b == '}' || b == ']'):
			return i, nil
		case b == '"':
			quoted = true
		case b == '{', b == '[':
			depth++
			if depth > maxDepth {
				return i, errDepth
			}
		case b == '}', b == ']':
			depth--
		}
	}
	*n = nesting{depth: depth, quoted: quoted, escaped: escaped}
	return len(chunk), nil
}
