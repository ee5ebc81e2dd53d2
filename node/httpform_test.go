package node

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"net/url"
	"reflect"
	"testing"

	"github.com/parqflow/parqflow/flow/value"
)

func TestParseForm(t *testing.T) {
	for text, want := range map[string]string{
		"":                       `{}`,
		"a=1&b=x+y%2C&c":         `{"a":"1","b":"x y,","c":""}`,
		"tag=a&tag=b&tag=c":      `{"tag":["a","b","c"]}`,
		"tag[]=a&tag[]=b":        `{"tag":["a","b"]}`,
		"a[1]=y&a[0]=x&b[5]=z":   `{"a":["x","y"],"b":["z"]}`,
		"a[999]=x":               `{"a":{"999":"x"}}`,
		"io[di][1]=on&io[do]=0":  `{"io":{"di":["on"],"do":"0"}}`,
		"delimiter=;&bad=%zz&=1": `{"delimiter":";","bad":"%zz"}`,
		"0=a&1=b":                `{"0":"a","1":"b"}`,
	} {
		if got := value.Text(parseForm(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzParseForm(f *testing.F) {
	f.Add("a[b][]=1&a=2&a[b][0][c]=3&[=&]")
	f.Fuzz(func(t *testing.T, text string) {
		if err := value.Validate(value.AppendJSON(nil, parseForm(text)), maxFormDepth+2); err != nil {
			t.Error(err)
		}
	})
}

func FuzzPackedRequest(f *testing.F) {
	f.Add("/data/a.parquet", "key=t", "text/csv", []byte("t\n1"))
	f.Add("", "", "", []byte{requestVersion, 200})
	f.Fuzz(func(t *testing.T, path, query, contentType string, body []byte) {
		_, _ = unpackRequest(nil, body) // damage must not panic
		sent := &inboundRequest{method: "POST", path: path, query: query, header: http.Header{"Content-Type": {contentType, "x"}}, body: body}
		got, err := unpackRequest(nil, sent.pack())
		if err != nil || !bytes.Equal(got.body, body) {
			t.Fatalf("got %+v, %v", got, err)
		}
		if got.body = body; !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v, want %+v", got, sent)
		}
	})
}

func FuzzParseMultipart(f *testing.F) {
	f.Add("io[di]", "1", []byte("t\n1\r\n--b"))
	f.Add("", "", []byte("--b\r\nContent-Disposition: form-data; name=a[]\r\n\r\n1\r\n--b--"))
	f.Fuzz(func(t *testing.T, name, text string, content []byte) {
		_, _, _ = parseMultipart(content, "b") // damage must not panic
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		for range 2 {
			file, _ := form.CreateFormFile("file", "a.csv")
			_, _ = file.Write(content)
			_ = form.WriteField(url.QueryEscape(name), text)
		}
		_ = form.Close()
		_, files, err := parseMultipart(body.Bytes(), form.Boundary())
		if err != nil || len(files) != 2 {
			t.Fatalf("%d files, %v", len(files), err)
		}
		for _, file := range files {
			if got, _ := file.(*value.Object).Peek("buffer"); !bytes.Equal(got.([]byte), content) {
				t.Errorf("got %q", got)
			}
		}
	})
}
