# Passes if what the program writes for the expression matches `pattern`.
function(fusion_test name expression pattern)
  add_test(NAME example-fusion-${name} COMMAND fusion "${expression}")
  set_tests_properties(example-fusion-${name} PROPERTIES PASS_REGULAR_EXPRESSION "${pattern}")
endfunction()

set(agrees "\n(9[0-9][0-9][0-9][0-9]|1000..) elements agree")
fusion_test(precedence "a - b - -c / 2 * a"
            "^[(][(]a - b[)] - [(][(]neg[(]c[)] / 2[)] [*] a[)][)]\n5 operations on 3 .*${agrees}")
fusion_test(functions "min(sin(a), cos(b)) * erf(c) * pow(exp(d), log(abs(e)))" "${agrees}")
fusion_test(no-inputs "1.5e1" "^15\n0 operations on 0 inputs.*${agrees}")
fusion_test(many-inputs "a*b*c*d*e*f*g*h*i*j*k*l*m*n*o*p*q*r*s*t*u*v*w*x*y*z / 1e4"
            "on 26 inputs.*${agrees}")
fusion_test(help --help "^usage: fusion")
fusion_test(empty " " "expected a name, a number or [(] at column 2")
fusion_test(no-operator "a b" "expected an operator at column 3")
fusion_test(unclosed "(a + b" "expected an operator or [)] at column 7")
fusion_test(unknown-function "1 + foo(a)" "expected one of neg abs .* not foo, at column 5")
fusion_test(operand-count "max(a)" "expected max[(]x, y[)] at column 6")
fusion_test(huge-number "a + 1e99" "in the range of a float at column 5")
string(REPEAT "(" 5000 brackets)
fusion_test(deep "${brackets}" "nests more than 200 deep")
