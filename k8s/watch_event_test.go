package k8s

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	restwatch "k8s.io/client-go/rest/watch"
)

// encodeWatch writes one event with client-go's own encoder.
func encodeWatch(t *testing.T, mediaType string, event watch.Event) []byte {
	t.Helper()
	var out bytes.Buffer
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType)
	frames := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(&out), info.StreamSerializer.Serializer)
	if err := restwatch.NewEncoder(frames, scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion)).Encode(&event); err != nil {
		t.Fatal(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func TestAWatchReadsAlikeInBothEncodings(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "u-1", ResourceVersion: "7"}, Spec: corev1.PodSpec{NodeName: "node-1"}}
	for _, mediaType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		t.Run(mediaType, func(t *testing.T) {
			first := encodeWatch(t, mediaType, watch.Event{Type: watch.Modified, Object: pod})
			gone := encodeWatch(t, mediaType, watch.Event{Type: watch.Error, Object: &metav1.Status{Code: http.StatusGone}})
			r := changeReader{body: bufio.NewReader(io.MultiReader(bytes.NewReader(first), bytes.NewReader(gone)))}
			c, err := r.next()
			if err != nil || c.kind != watch.Modified || c.uid != "u-1" || c.version != "7" {
				t.Fatalf("got %+v, %v", c, err)
			}
			if got, err := objectOf[corev1.Pod](c); err != nil || got.Spec.NodeName != "node-1" {
				t.Errorf("got %+v, %v", got, err)
			}
			if _, err := r.next(); status(err) != http.StatusGone {
				t.Errorf("the server's error reads as %v", err)
			}
			for size := range len(first) {
				cut := changeReader{body: bufio.NewReader(bytes.NewReader(first[:size]))}
				if c, err := cut.next(); err == nil {
					t.Fatalf("%d of %d bytes read as %+v", size, len(first), c)
				}
			}
		})
	}
}
