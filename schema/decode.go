package schema

// Decode reads a whole body or payload.
func Decode(data []byte, from Origin, o *Options) (*Rows, error) {
	o = o.orDefaults()
	rows, err := decodeJSON(view(data), o)
	if err != nil {
		return nil, err
	}
	rows.shape(from, o)
	return rows, nil
}
