package k8s

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	pageSize = 500
	// relists bounds how often a list starts over because its continue token expired.
	relists = 3

	acceptProtobuf = "application/vnd.kubernetes.protobuf,application/json"
	acceptMetadata = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
)

// listing is a whole list, reduced.
type listing[R any] struct {
	items   []R
	version string
}

// list reads a collection, and keeps only what reduce makes of each item.
func list[T, R any](ctx context.Context, c *Client, q query, reduce func(*T) (R, bool)) ([]R, error) {
	result, err := listWithVersion(ctx, c, q, reduce)
	return result.items, err
}

// listWithVersion reads page by page. It returns all or nothing: half a list would read as a cluster with nothing left to do.
func listWithVersion[T, R any](ctx context.Context, c *Client, q query, reduce func(*T) (R, bool)) (listing[R], error) {
	var result listing[R]
	token := ""
	expiries := 0
	for {
		var meta metav1.ListMeta
		before := len(result.items)
		err := retry(ctx, func(ctx context.Context) (err error) {
			result.items = result.items[:before]
			meta, err = page(ctx, c, q, token, func(item *T) {
				if record, keep := reduce(item); keep {
					result.items = append(result.items, record)
				}
			})
			return err
		})
		switch {
		case status(err) == http.StatusGone && expiries < relists:
			token = ""
			expiries++
			result.items = nil
		case err != nil:
			return listing[R]{}, c.explain(ctx, "list "+q.String(), err)
		case meta.Continue == "":
			result.version = meta.ResourceVersion
			return result, nil
		default:
			token = meta.Continue
		}
	}
}

// listOptional reads a custom resource, whose CRD may be absent.
func listOptional[T, R any](ctx context.Context, c *Client, q query, reduce func(*T) (R, bool)) ([]R, error) {
	if len(c.versions(q.group)) == 0 {
		return nil, nil
	}
	items, err := list(ctx, c, q, reduce)
	if status(err) == http.StatusNotFound {
		return nil, nil
	}
	return items, err
}

func page[T any](ctx context.Context, c *Client, q query, token string, each func(*T)) (metav1.ListMeta, error) {
	r := c.request(http.MethodGet, q).Param("limit", strconv.Itoa(pageSize))
	if token != "" {
		r.Param("continue", token)
	}
	switch any(new(T)).(type) {
	case *metav1.PartialObjectMetadata:
		r.SetHeader("Accept", acceptMetadata)
	case message:
		r.SetHeader("Accept", acceptProtobuf)
	}
	body, err := r.Stream(ctx)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	defer body.Close()
	reader := bufio.NewReaderSize(body, 32<<10)
	if start, _ := reader.Peek(len(protobufMagic)); string(start) == protobufMagic {
		return readProtobufList(reader, each)
	}
	return readJSONList(reader, each)
}

func readJSONList[T any](r io.Reader, each func(*T)) (metav1.ListMeta, error) {
	var page struct {
		Kind     string            `json:"kind"`
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.NewDecoder(r).Decode(&page); err != nil {
		return page.Metadata, fmt.Errorf("%w: %w", errBrokenAnswer, err)
	}
	if !strings.HasSuffix(page.Kind, "List") && page.Items == nil {
		return page.Metadata, errBrokenAnswer
	}
	for _, raw := range page.Items {
		item := new(T)
		if err := json.Unmarshal(raw, item); err != nil {
			return page.Metadata, fmt.Errorf("decode an item: %w", err)
		}
		each(item)
	}
	return page.Metadata, nil
}

// always adapts a reducer that keeps every item.
func always[T, R any](reduce func(*T) R) func(*T) (R, bool) {
	return func(item *T) (R, bool) { return reduce(item), true }
}
