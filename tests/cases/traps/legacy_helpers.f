C expect: gemv axpy
C flags: -fopenmp -finit-local-zero
      FUNCTION DOT(N, X, Y)
      IMPLICIT REAL*8 (A-H, O-Z)
      DIMENSION X(N), Y(N)
      DO 10 I = 1, N
   10 T = T + X(I) * Y(I)
      DOT = T
      END
      SUBROUTINE TAKE(N, S, X, Y)
      REAL*8 S, X(N), Y(N), DBLE
      DO 10 I = 1, N
   10 Y(I) = Y(I) - DBLE(S) * X(I)
      END
      PROGRAM MAIN
      IMPLICIT REAL*8 (A-H, O-Z)
      DIMENSION A(70, 70), B(70, 70), X(70), Y(70), Z(70)
      CALL FILLD(A, 4900, 1)
      CALL FILLD(B, 4900, 2)
      CALL FILLD(X, 70, 3)
      Z = 1
      DO 10 J = 1, 70
   10 Y(J) = DOT(70, A(1, J), X)
C     The row is copied, so the factor keeps its value.
      DO 20 I = 2, 70
        CALL TAKE(70, A(I, 1), A(1, :), A(I, :))
        CALL TAKE(70, X(I), B(1, I), Z)
   20 CONTINUE
C$OMP PARALLEL DO
C$OMP+PRIVATE(T), REDUCTION(+:Z)
      DO 30 K = 1, 70
        T = Y(K)
        DO 30 L = 1, 70
   30 Z(L) = Z(L) + B(L, K) * T
      CALL SHOWD([Y, Z], 140)
      CALL SHOWD(A, 4900)
      CALL LAST(X, Y)
      END
      SUBROUTINE LAST(X, Y)
      REAL*8 X(70), Y(70)
      I = 0
      !$OMP PARALLEL DO
      DO 10 I = 1, 70
   10 Y(I) = Y(I) + 2 * X(I)
      CALL SHOWI(I)
      END
