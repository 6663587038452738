package trust_test

import (
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/remesh-dev/remesh/internal/decision/trust"
	"github.com/remesh-dev/remesh/test/testbed/pki"
)

var rootA, rootB = pki.NewRoot(), pki.NewRoot()

func savedBundles() map[string]string {
	a := rootA.PEM()
	b := rootB.PEM()
	return map[string]string{
		"reordered":        b + a,
		"duplicated":       a + b + a,
		"CRLF and a BOM":   "\ufeff" + strings.ReplaceAll(a+b, "\n", "\r\n"),
		"commented":        "# -----BEGIN of the roots\nsubject=CN = a\n" + a + "\n\n# b\n" + b,
		"indented":         strings.ReplaceAll("\n"+a+b, "\n", "\n    "),
		"joined with cat":  strings.TrimSpace(a) + strings.TrimSpace(b),
		"trailing blanks":  strings.ReplaceAll(a+b, "\n", " \t\n"),
		"old Mac line end": strings.ReplaceAll(a+b, "\n", "\r"),
	}
}

func damagedBundles() map[string]string {
	a := rootA.PEM()
	b := rootB.PEM()
	return map[string]string{
		"empty":              "",
		"no PEM":             "hello",
		"cut at the end":     a + b[:len(b)-40],
		"cut at the start":   a[40:] + b,
		"damaged in between": a[:80] + "!" + a[81:] + b,
		"not DER":            "-----BEGIN CERTIFICATE-----\naGVsbG8=\n-----END CERTIFICATE-----\n" + b,
		"a private key":      a + rootA.KeyPEM(),
		"too large":          a + strings.Repeat("\n", 1<<20),
	}
}

func TestBundlesCompareAsSets(t *testing.T) {
	clean := trust.ParseBundle(pki.Bundle(rootA, rootB))
	for name, text := range savedBundles() {
		if got := trust.ParseBundle(text); got.ID != clean.ID || len(got.Roots) != 2 {
			t.Errorf("%s: %d roots, error %v", name, len(got.Roots), got.Err)
		}
	}
	one := trust.ParseBundle(rootA.PEM())
	reissued := trust.ParseBundle(rootA.Reissue().PEM())
	if one.ID == clean.ID || one.ID == reissued.ID || one.KeysID() != reissued.KeysID() || one.Roots[0].Fingerprint != rootA.Fingerprint() {
		t.Error("a re-issued root must differ as a certificate and agree as a key")
	}
}

func TestADamagedBundleNeverReadsAsASmallerOne(t *testing.T) {
	for name, text := range damagedBundles() {
		if got := trust.ParseBundle(text); got.Err == nil || len(got.Roots) > 0 {
			t.Errorf("%s: read as %d roots", name, len(got.Roots))
		}
		if trust.CheckSource(map[string]string{"ca.crt": text, "other.pem": rootA.PEM()}, time.Now()) == nil {
			t.Errorf("%s: fit to be copied", name)
		}
	}
	if err := trust.CheckSource(map[string]string{"roots": rootA.PEM(), "note": "text"}, time.Now()); err != nil {
		t.Errorf("a good source: %v", err)
	}
	if trust.CheckSource(map[string]string{"ca.crt": pki.NewRoot(pki.Expired()).PEM()}, time.Now()) == nil {
		t.Error("a source with only an expired root is fit to be copied")
	}
}

func FuzzParseBundle(f *testing.F) {
	for _, seeds := range []map[string]string{savedBundles(), damagedBundles()} {
		for _, text := range seeds {
			if len(text) < 1<<16 {
				f.Add(text)
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := trust.ParseBundle(text)
		if (got.Err == nil) == (len(got.Roots) == 0) {
			t.Fatalf("%d roots with error %v", len(got.Roots), got.Err)
		}
		var again []byte
		for _, root := range got.Roots {
			again = append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Cert.Raw}), again...)
		}
		if got.Err == nil && trust.ParseBundle(string(again)).ID != got.ID {
			t.Fatal("the same roots, written in another order, are another bundle")
		}
	})
}
