package avro_test

import "testing"

func TestDecodedMapsAreSortedAndRecordsKeepTheirOrder(t *testing.T) {
	inner := record("Inner", `{"name":"y","type":"long"}`, `{"name":"x","type":"string"}`)
	s, err := compile(record("R", `{"name":"z","type":["null",{"type":"map","values":"int"}]}`,
		`{"name":"a","type":{"type":"array","items":["null",`+inner+`]}}`))
	if err != nil {
		t.Fatal(err)
	}
	const aMap = "\x02\x08\x02d\x02\x02b\x04\x06x,y\x06\x02a\x08\x00"
	const anArray = "\x02\x02\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x02<\x00"
	const want = `{"z":{"a":4,"b":2,"d":1,"x,y":3},"a":[{"y":9223372036854775807,"x":"<"}]}`
	for range 20 {
		if got, err := s.Decode([]byte(aMap+anArray), false); string(got) != want {
			t.Fatalf("got %s (%v), want %s", got, err, want)
		}
	}
}
