// Package dump reads saved kubectl output into the records that a pass would read from a cluster.
package dump

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits that docs/guides/offline.md states. An object in etcd is at most 1.5 MiB.
const (
	maxFile   = 4 << 30
	maxObject = 8 << 20
	maxDepth  = 100
)

var (
	errFileSize   = errors.New("it is larger than 4 GiB; save the cluster as several files in one directory")
	errObjectSize = errors.New("one object is larger than 8 MiB, which no cluster would store; save it again with kubectl get -o json")
	errDepth      = errors.New("it is nested more than 100 deep, which no cluster's object is; save it again with kubectl get -o json")
	errCutShort   = errors.New("it ends in the middle, so it was cut short; save it again")
)

// Read reads a file, a directory of files, or stdin for "-".
func Read(path string, stdin io.Reader) (*Cluster, error) {
	c := newCollector()
	var err error
	if path == "-" {
		err = c.readStream("standard input", stdin)
	} else {
		err = c.readPath(path)
	}
	if err != nil {
		return nil, err
	}
	return c.finish()
}

func (c *collector) readPath(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("%w; name a file or a directory of saved kubectl output, or - for standard input", err)
	}
	if !info.IsDir() {
		return c.readFile(path)
	}
	// The separator makes the walk follow a directory that is named by a link.
	root := path + string(filepath.Separator)
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		// Hidden entries are other programs' business: .git, or the ._ files of macOS.
		switch hidden := name != root && strings.HasPrefix(entry.Name(), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir(), !isDump(name):
			return nil
		}
		return c.readFile(name)
	})
}

func isDump(name string) bool {
	return slices.Contains([]string{".json", ".jsonl", ".yaml", ".yml"}, filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz")))
}

func (c *collector) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > maxFile {
		return fmt.Errorf("%s: %w", path, errFileSize)
	}
	return c.readStream(path, file)
}

func (c *collector) readStream(name string, r io.Reader) error {
	text, err := asText(r)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s := &splitter{in: bufio.NewReaderSize(text, 64<<10), line: 1, each: c.add}
	err = s.documents()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = errFileSize
	}
	if err != nil {
		return fmt.Errorf("%s, line %d: %w", name, s.began, err)
	}
	return nil
}

// asText undoes gzip, and UTF-16 as Windows PowerShell writes it.
func asText(r io.Reader) (io.Reader, error) {
	in := bufio.NewReader(r)
	if start, _ := in.Peek(2); bytes.Equal(start, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("%w; compress it again", err)
		}
		in = bufio.NewReader(unzipped)
	}
	encoding := unicode.UTF8
	switch start, _ := in.Peek(2); {
	case len(start) < 2:
	case start[0] != 0 && start[1] == 0:
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case start[0] == 0 && start[1] != 0:
		encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	// io.LimitReader would pretend that the input had ended.
	bounded := http.MaxBytesReader(nil, io.NopCloser(in), maxFile)
	return transform.NewReader(bounded, unicode.BOMOverride(encoding.NewDecoder())), nil
}
