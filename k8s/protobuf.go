package k8s

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	protobufMagic = "k8s\x00"
	// maxItem is far above what etcd stores; a larger length is a damaged stream.
	maxItem = 64 << 20

	// The numbers of the fields of the envelope (runtime.Unknown) and of every list.
	envelopeRaw            = 2
	listMeta, listItem     = 1, 2
	lengthDelimited        = 2
	wireTypeBits, wireMask = 3, 7
)

// message is an API type with a protobuf form. A type of ours that embeds ObjectMeta inherits the method,
// but is a custom resource, for which the server answers in JSON.
type message interface {
	Unmarshal([]byte) error
}

func unmarshalProtobuf[T any](data []byte, item *T) error {
	m, ok := any(item).(message)
	if !ok {
		return errors.New("the server sent protobuf unasked")
	}
	return m.Unmarshal(data)
}

// recyclable is a type of which one value can hold each item of a list in turn.
type recyclable interface {
	Recycle()
}

// readProtobufList decodes one item at a time. client-go's decoder would hold the whole page twice over.
func readProtobufList[T any](r *bufio.Reader, each func(*T)) (meta metav1.ListMeta, err error) {
	f := fields{reader: r}
	item := new(T)
	remaining, err := f.openEnvelope()
	for err == nil && remaining > 0 {
		var number, size int
		start := f.offset
		number, size, err = f.header()
		if err != nil {
			break
		}
		err = f.read(size)
		if err != nil {
			break
		}
		remaining -= f.offset - start
		switch number {
		case listMeta:
			err = meta.Unmarshal(f.buffer)
		case listItem:
			if used, ok := any(item).(recyclable); ok {
				used.Recycle()
			} else {
				item = new(T)
			}
			err = unmarshalProtobuf(f.buffer, item)
			if err == nil {
				each(item)
			}
		}
	}
	if err != nil {
		return meta, fmt.Errorf("%w: %w", errBrokenAnswer, err)
	}
	// Reading the envelope's end lets the connection serve the next page.
	_, _ = io.Copy(io.Discard, r)
	return meta, nil
}

// fields reads length-delimited protobuf fields, which is all that an envelope and a list have.
type fields struct {
	reader *bufio.Reader
	offset int
	buffer []byte
}

// openEnvelope reads up to the list, and returns its length.
func (f *fields) openEnvelope() (int, error) {
	if err := f.read(len(protobufMagic)); err != nil {
		return 0, err
	}
	for {
		number, size, err := f.header()
		if err != nil || number == envelopeRaw {
			return size, err
		}
		if err := f.read(size); err != nil {
			return 0, err
		}
	}
}

func (f *fields) ReadByte() (byte, error) {
	f.offset++
	return f.reader.ReadByte()
}

func (f *fields) header() (number, size int, err error) {
	tag, err := binary.ReadUvarint(f)
	if err != nil {
		return 0, 0, err
	}
	if tag&wireMask != lengthDelimited {
		return 0, 0, errors.New("a field of the list has an unknown form")
	}
	length, err := binary.ReadUvarint(f)
	return int(tag >> wireTypeBits), int(length), err
}

func (f *fields) read(size int) error {
	if size < 0 || size > maxItem {
		return errors.New("a field has an impossible length")
	}
	f.offset += size
	f.buffer = slices.Grow(f.buffer[:0], size)[:size]
	_, err := io.ReadFull(f.reader, f.buffer)
	return err
}
