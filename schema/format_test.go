package schema_test

import (
	"bytes"
	"errors"
	"io"
	"testing"

	_ "github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/schema"
)

var errOwnFormat = schema.Errorf(schema.ErrMalformed, "read as the program's own format")

func init() {
	schema.RegisterFormat(schema.Format{
		Name:  "pairs",
		Sniff: func(head []byte, _ schema.Origin) bool { return bytes.HasPrefix(head, []byte("PAIRS ")) },
		Read:  func(io.Reader, schema.Origin, *schema.Options, *schema.Builder) error { return errOwnFormat },
	})
}

func TestProgramsOwnFormatGoesBeforeLineProtocol(t *testing.T) {
	if _, err := schema.Decode([]byte("PAIRS id=1"), schema.Origin{}, nil); !errors.Is(err, errOwnFormat) {
		t.Errorf("got %v", err)
	}
}
