// Command floor fetches every pod as protobuf, in pages of 500, and discards them. No client that lists
// page after page can cost less. FLOOR_SERVER, FLOOR_TOKEN and FLOOR_CA name the cluster.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
)

func main() {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(os.Getenv("FLOOR_CA")))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true}}
	for token, more := "", true; more; more = token != "" {
		var err error
		token, err = discard(client, token)
		if err != nil {
			log.Fatal(err)
		}
	}
}

// discard reads a page, and returns the token of the next.
func discard(client *http.Client, token string) (string, error) {
	request, err := http.NewRequest(http.MethodGet, os.Getenv("FLOOR_SERVER")+"/api/v1/pods?limit=500&continue="+url.QueryEscape(token), nil)
	if err != nil {
		return "", err
	}
	request.Header = http.Header{
		"Accept": {"application/vnd.kubernetes.protobuf"}, "Authorization": {"Bearer " + os.Getenv("FLOOR_TOKEN")}, "User-Agent": {"remesh-floor"},
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("list pods: %s", response.Status)
	}
	head := make([]byte, 1024)
	_, headErr := io.ReadFull(response.Body, head)
	_, restErr := io.Copy(io.Discard, response.Body)
	// After four bytes of magic come the envelope, in it the list (2), in that its metadata (1), and there the token (3).
	return string(field(field(field(head[4:], 2), 1), 3)), errors.Join(headErr, restErr)
}

// field returns as much of a length-delimited field as the message's start holds.
func field(message []byte, number byte) []byte {
	for len(message) > 0 && message[0]&7 == 2 {
		length, n := binary.Uvarint(message[1:])
		start := 1 + n
		end := min(len(message), start+int(length))
		if message[0]>>3 == number {
			return message[start:end]
		}
		message = message[end:]
	}
	return nil
}
