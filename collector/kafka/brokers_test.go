package kafka

import (
	"strings"
	"testing"
)

func TestBrokerListsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"a:1,b:2":                             "a:1 b:2",
		" a:1 ,  b:2, \r\n":                   "a:1 b:2",
		"a:1 b:2;c:3":                         "a:1 b:2 c:3",
		`"a:1", 'b:2'`:                        "a:1 b:2",
		"PLAINTEXT://a:1,sasl_ssl://b:2/":     "a:1 b:2",
		"kafka-0.kafka_net.svc., 10.0.0.1":    "kafka-0.kafka_net.svc.:9092 10.0.0.1:9092",
		"[::1]:1,[::2],::3,SSL://[fe80::1]:2": "[::1]:1 [::2]:9092 [::3]:9092 [fe80::1]:2",
		"a,a:9092,PLAINTEXT://a:09092":        "a:9092",
	} {
		if got, err := parseBrokers([]string{typed}); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q gives %v, %v; want %s", typed, got, err, want)
		}
	}
}

func TestBadBrokerListsAreRefused(t *testing.T) {
	for typed, want := range map[string]string{
		" , ":                              "none given",
		"kafka: 9092":                      `"kafka:" is not`,
		"kafka 9092":                       `"9092" is not`,
		":9092":                            `":9092" is not`,
		"kafka:99999":                      "is not a broker's address",
		"kafka:0":                          "is not a broker's address",
		"kafka:9092/topic":                 "is not a broker's address",
		"kafka://me:" + password + "@a":    "give credentials in the SASL settings",
		"Endpoint=sb://a/;Key=" + password: "give credentials in the SASL settings",
	} {
		_, err := Options{Brokers: []string{typed}}.Load()
		wantError(t, err, want)
	}
}
