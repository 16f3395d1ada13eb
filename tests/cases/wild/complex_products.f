C expect: gemm dotc dotu axpy
      SUBROUTINE ZMUL(M, N, K, ALPHA, A, LDA, B, C)
      COMPLEX*16 ALPHA, A(LDA, *), B(K, *), C(M, *), TEMP, ZERO
      PARAMETER (ZERO = (0.0D+0, 0.0D+0))
      INTRINSIC DCONJG
      DO 30 J = 1, N
        DO 20 I = 1, M
          TEMP = ZERO
          DO 10 L = 1, K
   10       TEMP = TEMP + DCONJG(A(L, I)) * B(L, J)
   20     C(I, J) = ALPHA * TEMP + (0.5, -1) * C(I, J)
   30 CONTINUE
      END
      PROGRAM MAIN
      PARAMETER (M = 70, N = 23, K = 19)
      DOUBLE COMPLEX A(K + 2, M), B(K, N), C(M, N), X(M), Y(M), S
      COMPLEX(KIND((1.0, 0))) U(M), V(M)
      DOUBLE PRECISION R(M), NOISE(2, M * N)
      CALL FILLD(NOISE, SIZE(NOISE), 1)
      C = RESHAPE(DCMPLX(NOISE(1, :), NOISE(2, :)), SHAPE(C))
      A = RESHAPE(C**2, SHAPE(A))
      B = C(9:K + 8, :) - 1
      X = EXP(C(:, 1))
      Y = SIN(C(:, 2))
      U = C(:, 3)
      V = C(:, 4)
      CALL SHOWI(1) ! any
      CALL ZMUL(M, N, K, (2D0, -3D0), A, K + 2, B, C)
      CALL SHOWI(2) ! gemm scal
      C = C + MATMUL(TRANSPOSE(A(2:K + 1, :)), B)
      CALL SHOWI(3) ! gemm
      S = DOT_PRODUCT(X, Y)
      S = S + SUM(X * Y)
      CALL SHOWI(4) ! dot
      V = V - CMPLX(S) * U
      CALL SHOWI(5) ! axpy
      DO I = 1, M
        Y(I) = Y(I) + CMPLX(DBLE(S), 2, 8) * X(I)
        R(I) = ABS(X(I)) * DIMAG(X(I)) + REAL(U(I)) - X(I)%RE
        IF (X(I) .NE. S) V(I) = -CONJG(U(I)) / X(I)**2 + 2 * V(I)
        U(I) = CMPLX(R(I), I) / 3 + DCMPLX(AIMAG(U(I)))
      END DO
      CALL SHOWI(6) ! axpy
C     A real factor spreads a NaN to both parts, and a sum does not.
      X(3) = DCMPLX(1D0, SQRT(-ABS(S)))
      C(:, 1) = C(:, 1) + X
      C(:, 2) = C(:, 2) + 2 * X
      C(:, 3) = X
      C(:, 3) = C(:, 3) * R(1)
      C(:, 4) = C(:, 4) - X
      CALL SHOWD([DBLE(C), DIMAG(C), R], 2 * M * N + M)
      CALL SHOWD([DBLE(Y), DIMAG(Y), DBLE(S), DIMAG(S)], 2 * M + 2)
      CALL SHOWS([REAL(U), AIMAG(U), REAL(V), AIMAG(V)], 4 * M)
      END
