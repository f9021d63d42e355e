# The core of hostname-ownership: the holder of the longest claimed name at or above a hostname may use it.
package system

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}

response := {"uid": input.request.uid, "allowed": true} if {
	count(refusals) == 0
} else := {"uid": input.request.uid, "allowed": false, "status": {"code": 403, "message": concat("; ", refusals)}}

refusals contains sprintf("%q is not for this namespace to use", [hostname]) if {
	some hostname in input.request.object.spec.hostnames
	not may_use(claim_on(hostname), input.request.namespace)
}

claim_on(hostname) := claims[0] if {
	labels := split(trim_prefix(hostname, "*."), ".")
	claims := [data.claims[concat(".", array.slice(labels, i, count(labels)))] | some i, _ in labels]
	count(claims) > 0
} else := {}

may_use(claim, namespace) if claim.namespace == namespace

may_use(claim, namespace) if namespace in claim.sharedWith
