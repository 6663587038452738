package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// store speaks to the control plane's etcd through its JSON gateway.
type store struct {
	url string
	// checkpoint holds the keys, with their values, that Rewind returns to.
	checkpoint map[string]record
}

type record struct {
	Key      []byte `json:"key"`
	Value    []byte `json:"value"`
	Revision string `json:"mod_revision"`
}

type storeRequest struct {
	Key      []byte `json:"key,omitempty"`
	RangeEnd []byte `json:"range_end,omitempty"`
	Value    []byte `json:"value,omitempty"`
	KeysOnly bool   `json:"keys_only,omitempty"`
	Revision int    `json:"revision,omitempty"`
	// Success holds the operations of a transaction.
	Success []storeOperation `json:"success,omitempty"`
}

type storeReply struct {
	Header struct {
		Revision string `json:"revision"`
	} `json:"header"`
	Records []record `json:"kvs"`
}

// under addresses every key in a directory: "0" is the character after "/".
func under(directory string) storeRequest {
	return storeRequest{Key: []byte(directory + "/"), RangeEnd: []byte(directory + "0")}
}

func (s *store) read(ctx context.Context, keysOnly bool) (map[string]record, error) {
	request := under("/registry")
	request.KeysOnly = keysOnly
	reply, err := s.call(ctx, "range", request)
	records := map[string]record{}
	for _, r := range reply.Records {
		records[string(r.Key)] = r
	}
	return records, err
}

// forgetFirstRevision compacts etcd's first revision away, so that a test can ask for it and meet a real 410 Gone.
// It runs before the API server, whose cache would keep that revision.
func (s *store) forgetFirstRevision(ctx context.Context) error {
	if _, err := s.call(ctx, "put", storeRequest{Key: []byte("second revision")}); err != nil {
		return err
	}
	_, err := s.call(ctx, "compaction", storeRequest{Revision: 2})
	return err
}

func (s *store) call(ctx context.Context, method string, request storeRequest) (reply storeReply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/v3/kv/"+method, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	if err != nil {
		return reply, err
	}
	if resp.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("etcd %s: %s: %s", method, resp.Status, body)
	}
	err = json.Unmarshal(body, &reply)
	return reply, err
}
