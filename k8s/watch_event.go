package k8s

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// change is one event of a watch.
type change struct {
	kind    watch.EventType
	uid     types.UID
	version string

	object   []byte
	protobuf bool
}

// objectOf decodes the object of a change.
func objectOf[T any](c change) (*T, error) {
	item := new(T)
	if !c.protobuf {
		return item, json.Unmarshal(c.object, item)
	}
	return item, unmarshalProtobuf(c.object, item)
}

// changeReader reads a watch in protobuf, which spares the server an encoding of its own for us, or in
// the JSON of custom resources.
type changeReader struct {
	body *bufio.Reader
	// text is set once the watch has shown itself to be JSON.
	text *json.Decoder
}

func (r *changeReader) next() (change, error) {
	c, err := r.read()
	if err != nil {
		return change{}, err
	}
	if c.kind == watch.Error {
		answer, err := objectOf[metav1.Status](c)
		if err != nil {
			return change{}, fmt.Errorf("decode a watch's error: %w", err)
		}
		return change{}, &apierrors.StatusError{ErrStatus: *answer}
	}
	head, err := objectOf[metav1.PartialObjectMetadata](c)
	if err != nil {
		return change{}, err
	}
	c.uid = head.UID
	c.version = head.ResourceVersion
	return c, nil
}

func (r *changeReader) read() (change, error) {
	if r.text == nil {
		// A frame of protobuf begins with its length, which is never large enough to look like a brace.
		first, err := r.body.Peek(1)
		if err != nil {
			return change{}, err
		}
		if first[0] != '{' {
			return r.frame()
		}
		r.text = json.NewDecoder(r.body)
	}
	var event metav1.WatchEvent
	err := r.text.Decode(&event)
	return change{kind: watch.EventType(event.Type), object: event.Object.Raw}, err
}

func (r *changeReader) frame() (change, error) {
	var size uint32
	if err := binary.Read(r.body, binary.BigEndian, &size); err != nil {
		return change{}, err
	}
	f := fields{reader: r.body}
	if err := f.read(int(size)); err != nil {
		return change{}, err
	}
	var event metav1.WatchEvent
	if err := event.Unmarshal(f.buffer); err != nil {
		return change{}, err
	}
	wrapped, found := bytes.CutPrefix(event.Object.Raw, []byte(protobufMagic))
	if !found {
		return change{}, errBrokenAnswer
	}
	var envelope runtime.Unknown
	err := envelope.Unmarshal(wrapped)
	return change{kind: watch.EventType(event.Type), object: envelope.Raw, protobuf: true}, err
}
